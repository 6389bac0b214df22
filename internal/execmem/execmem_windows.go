package execmem

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func allocate(size int) ([]byte, error) {
	start, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_COMMIT|windows.MEM_RESERVE, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	// The pages lie outside Go's heap, so their address is safe to hold as a pointer.
	return unsafe.Slice((*byte)(unsafe.Add(nil, start)), size), nil
}

var flushInstructionCache = windows.NewLazySystemDLL("kernel32.dll").NewProc("FlushInstructionCache")

func seal(memory []byte) error {
	var previous uint32
	if err := windows.VirtualProtect(address(memory), uintptr(len(memory)), windows.PAGE_EXECUTE_READ, &previous); err != nil {
		return err
	}
	if ok, _, err := flushInstructionCache.Call(uintptr(windows.CurrentProcess()), address(memory), uintptr(len(memory))); ok == 0 {
		return err
	}
	return nil
}

func release(memory []byte) error {
	return windows.VirtualFree(address(memory), 0, windows.MEM_RELEASE)
}
