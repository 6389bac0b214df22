package npy

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/formats/internal/filetest"
	"github.com/weft-tensor/weft/graph"
)

func section(contents []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(contents), 0, int64(len(contents)))
}

func TestReadsWhatNumPyWrites(t *testing.T) {
	for _, path := range []string{"testdata/plain.npz", "testdata/compressed.npz"} {
		arrays, err := ReadArchive(path)
		require.NoError(t, err)
		for dtype := graph.Bool; dtype.IsValid(); dtype++ {
			if dtype != graph.BFloat16 {
				filetest.Counts(t, arrays[dtype.String()], dtype, 2, 3, 4)
				fortran := arrays[dtype.String()+"/fortran-big-endian"]
				filetest.Counts(t, fortran, dtype, 2, 3, 4)
				assert.True(t, fortran.IsContiguous())
			}
		}
		filetest.Same(t, graph.ArrayOf([]float32{2.5}), arrays["scalar"], "scalar")
		filetest.Same(t, graph.Zeros(graph.Float32, 0, 3), arrays["empty"], "empty")
	}
	for version := 1; version <= 3; version++ {
		a, err := Read(fmt.Sprintf("testdata/version%d.npy", version))
		require.NoError(t, err)
		filetest.Counts(t, a, graph.Float32, 2, 3, 4)
	}
	arrays, err := ReadArchive("testdata/nothing.npz")
	require.NoError(t, err)
	assert.Empty(t, arrays)
}

func TestWritesNumPysOwnBytes(t *testing.T) {
	archive, err := zip.OpenReader("testdata/plain.npz")
	require.NoError(t, err)
	defer func() { require.NoError(t, archive.Close()) }()
	path := filepath.Join(t.TempDir(), "a.npy")
	for _, m := range archive.File {
		if strings.Contains(m.Name, "fortran") {
			continue
		}
		r, err := m.Open()
		require.NoError(t, err)
		want, err := io.ReadAll(r)
		require.NoError(t, err)
		a, err := decode(section(want))
		require.NoError(t, err)
		require.NoError(t, Write(path, a))
		assert.Equal(t, string(want), string(filetest.Read(t, path)), m.Name)
	}
}

func TestArchiveRoundTrip(t *testing.T) {
	want, err := ReadArchive("testdata/plain.npz")
	require.NoError(t, err)
	want["../é.npy"], want["zeros"] = want["int16"].Transpose(), graph.Zeros(graph.Uint8, 1<<20)
	var sizes []int
	for _, write := range []func(string, map[string]graph.Array) error{WriteArchive, WriteCompressedArchive} {
		path := filepath.Join(t.TempDir(), "a.npz")
		require.NoError(t, write(path, want))
		got, err := ReadArchive(path)
		require.NoError(t, err)
		assert.Len(t, got, len(want))
		for name, a := range want {
			filetest.Same(t, a, got[name], name)
		}
		sizes = append(sizes, len(filetest.Read(t, path)))
	}
	assert.Less(t, sizes[1], sizes[0]/10)
}

func TestWriteMistakesKeepTheOldFile(t *testing.T) {
	path := filetest.Put(t, t.TempDir(), "a", "old")
	assert.ErrorContains(t, Write(path, graph.Zeros(graph.BFloat16, 1)), "NumPy has no bfloat16")
	assert.ErrorContains(t, WriteArchive(path, map[string]graph.Array{"a": {}}), `array "a": the array is the zero Array`)
	assert.ErrorContains(t, WriteArchive(path, map[string]graph.Array{"a\x00": graph.Zeros(graph.Int8)}), "cannot hold this name")
	assert.Equal(t, "old", string(filetest.Read(t, path)))
}

func file(header string, data ...byte) []byte {
	return append(append(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(header))), header...), data...)
}

func array(descr, sizes string, data ...byte) []byte {
	return file(fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }\n", descr, sizes), data...)
}

func TestOtherWriters(t *testing.T) {
	for _, contents := range [][]byte{
		array("|b1", "1L, 2L", 0, 255),
		file(`{"shape":(1,2),"fortran_order":True,"descr":"b1"}`, 0, 1),
	} {
		a, err := decode(section(contents))
		require.NoError(t, err)
		filetest.Counts(t, a, graph.Bool, 1, 2)
	}
	arrays, err := decodeArchive(section(zipped(member{name: "d/"}, member{name: "__MACOSX/._a.npy"}, member{name: "d/a.npy", contents: array("u1", "2,", 0, 1)})))
	require.NoError(t, err)
	assert.Len(t, arrays, 1)
	filetest.Counts(t, arrays["d/a"], graph.Uint8, 2)
}

func TestUnsupportedDTypes(t *testing.T) {
	archive, err := zip.OpenReader("testdata/unsupported.npz")
	require.NoError(t, err)
	defer func() { require.NoError(t, archive.Close()) }()
	require.Len(t, archive.File, 5)
	for _, m := range archive.File {
		_, err := decodeMember(m)
		assert.ErrorContains(t, err, strings.TrimSuffix(m.Name, suffix))
	}
}

func badFiles() map[string][]byte {
	return map[string][]byte{
		"an empty file":                      {},
		"a Git LFS pointer":                  []byte(filetest.LFSPointer),
		"a zip archive (such as an .npz":     zipped(),
		"a text file":                        []byte("1,2,3\n4,5,6\n"),
		"version 4.0":                        []byte(magic + "\x04\x00"),
		"4294967295 bytes is over the limit": []byte(magic + "\x02\x00\xff\xff\xff\xff"),
		"the header is damaged":              array("<f4", "-1,"),
		"the size 99999999999999999999":      array("<f4", "99999999999999999999,"),
		"[4294967296 4294967296] is over":    array("<f4", "4294967296, 4294967296"),
		"rank 70 is over the limit":          array("<f4", strings.Repeat("1,", 70)),
		"takes 400000000 bytes, and 1 are":   array("<f4", "100000000,", 0),
		"or several arrays were saved in it": append(array("u1", "", 1), array("u1", "", 2)...),
		"which is how NumPy saves bfloat16":  array("<V2", "", 0, 0),
	}
}

func TestBadFiles(t *testing.T) { filetest.Refuses(t, Read, badFiles()) }

// A member is written as it is, under a header that lie may change.
type member struct {
	name     string
	contents []byte
	lie      func(*zip.FileHeader)
}

func zipped(members ...member) []byte {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, m := range members {
		h := &zip.FileHeader{Name: m.name, CompressedSize64: uint64(len(m.contents)), UncompressedSize64: uint64(len(m.contents))}
		if m.lie != nil {
			m.lie(h)
		}
		w, _ := archive.CreateRaw(h)
		_, _ = w.Write(m.contents)
	}
	_ = archive.Close()
	return buffer.Bytes()
}

func badArchives() map[string][]byte {
	one := array("u1", "", 1)
	lying := func(lie func(*zip.FileHeader)) []byte { return zipped(member{"a.npy", one, lie}) }
	return map[string][]byte{
		"a Git LFS pointer":            []byte(filetest.LFSPointer),
		"a NumPy .npy file, not a zip": one,
		"the archive is truncated":     lying(nil)[:100],
		"a PyTorch checkpoint":         zipped(member{name: "model/data.pkl"}),
		`"notes.txt": this is a text`:  zipped(member{name: "notes.txt", contents: []byte("hello")}),
		`two arrays named "a"`:         zipped(member{name: "a.npy", contents: one}, member{name: "a", contents: one}),
		"takes 100000000 bytes, and 0": zipped(member{name: "a.npy", contents: array("u1", "100000000,")}),
		"checksum error":               lying(func(h *zip.FileHeader) { h.CRC32 = 1 }),
		"is encrypted":                 lying(func(h *zip.FileHeader) { h.Flags = 1 }),
		"compression method 14":        lying(func(h *zip.FileHeader) { h.Method = 14 }),
		"the members overlap, or":      lying(func(h *zip.FileHeader) { h.CompressedSize64 = 1 << 63 }),
		"cannot unpack to 1073741824":  lying(func(h *zip.FileHeader) { h.Method, h.UncompressedSize64 = zip.Deflate, 1<<30 }),
	}
}

func TestBadArchives(t *testing.T) {
	files := badArchives()
	files["the archive unpacks to 3221225472 bytes, which is over the limit"] = zipped(member{"bomb.npy", make([]byte, 3<<20),
		func(h *zip.FileHeader) { h.Method, h.UncompressedSize64 = zip.Deflate, 3<<30 }})
	filetest.Refuses(t, ReadArchive, files)
}

func TestEveryTruncation(t *testing.T) {
	whole := filetest.Read(t, "testdata/version2.npy")
	for size := 1; size < len(whole); size++ {
		_, err := decode(section(whole[:size]))
		require.ErrorContains(t, err, "truncated", "at %d bytes", size)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(filetest.Read(f, "testdata/version1.npy"))
	f.Add(file(`{"shape":(1,2),"fortran_order":True,"descr":">i2"}`, 0, 1, 2, 3))
	for _, contents := range badFiles() {
		f.Add(contents)
	}
	f.Fuzz(func(t *testing.T, contents []byte) {
		a, err := decode(section(contents))
		if err != nil {
			return
		}
		var written bytes.Buffer
		require.NoError(t, encode(&written, a))
		again, err := decode(section(written.Bytes()))
		require.NoError(t, err)
		filetest.Same(t, a, again, "the array read back")
	})
}

func FuzzReadArchive(f *testing.F) {
	f.Add(filetest.Read(f, "testdata/unsupported.npz"))
	for _, contents := range badArchives() {
		f.Add(contents)
	}
	f.Fuzz(func(t *testing.T, contents []byte) {
		arrays, _ := decodeArchive(section(contents))
		total := 0
		for _, a := range arrays {
			require.NoError(t, a.Err())
			total += len(a.Bytes())
		}
		require.LessOrEqual(t, total, len(contents)*deflateRatio)
	})
}
