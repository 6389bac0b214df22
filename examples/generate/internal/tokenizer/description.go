package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// space is how SentencePiece writes one.
const space = "▁"

// A description is a tokenizer.json.
type description struct {
	AddedTokens   []addedToken `json:"added_tokens"`
	Normalizer    step         `json:"normalizer,omitzero"`
	PreTokenizer  step         `json:"pre_tokenizer,omitzero"`
	PostProcessor step         `json:"post_processor,omitzero"`
	Decoder       step         `json:"decoder,omitzero"`
	Model         struct {
		Type         string           `json:"type"`
		IgnoreMerges bool             `json:"ignore_merges"`
		Vocab        map[string]int32 `json:"vocab"`
		Merges       json.RawMessage  `json:"merges"`
	} `json:"model"`
}

type addedToken struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	Special    bool   `json:"special"`
	Normalized bool   `json:"normalized"`
	LStrip     bool   `json:"lstrip"`
	RStrip     bool   `json:"rstrip"`
	SingleWord bool   `json:"single_word"`
}

// A step is one part of the pipeline around the merging. Its type decides which fields count.
type step struct {
	Type string `json:"type"`

	// A Sequence has one of these.
	Normalizers   []step `json:"normalizers,omitzero"`
	PreTokenizers []step `json:"pretokenizers,omitzero"`
	Processors    []step `json:"processors,omitzero"`
	Decoders      []step `json:"decoders,omitzero"`

	Pattern          pattern `json:"pattern,omitzero"`
	Content          string  `json:"content,omitzero"`
	Prepend          string  `json:"prepend,omitzero"`
	Behavior         string  `json:"behavior,omitzero"`
	Invert           bool    `json:"invert,omitzero"`
	IndividualDigits bool    `json:"individual_digits,omitzero"`
	AddPrefixSpace   bool    `json:"add_prefix_space,omitzero"`
	UseRegex         *bool   `json:"use_regex,omitzero"`
	Replacement      string  `json:"replacement,omitzero"`
	PrependScheme    string  `json:"prepend_scheme,omitzero"`
	Split            *bool   `json:"split,omitzero"`

	Single        []struct{ SpecialToken *struct{ ID string } } `json:"single,omitzero"`
	SpecialTokens map[string]struct{ IDs []int32 }              `json:"special_tokens,omitzero"`
}

type pattern struct {
	String string `json:",omitzero"`
	Regex  string `json:",omitzero"`
}

func split(regex string) step {
	return step{Type: "Split", Pattern: pattern{Regex: regex}, Behavior: "Isolated"}
}

// flat returns the steps that s runs, in order.
func (s step) flat() (steps []step) {
	if s.Type != "Sequence" && s.Type != "" {
		return []step{s}
	}
	for _, part := range slices.Concat(s.Normalizers, s.PreTokenizers, s.Processors, s.Decoders) {
		steps = append(steps, part.flat()...)
	}
	return steps
}

// start returns the tokens that a post-processor puts before a text.
func (s step) start() (ids []int32, err error) {
	for _, part := range s.flat() {
		if part.Type != "ByteLevel" && part.Type != "TemplateProcessing" {
			return nil, fmt.Errorf("the post-processor %s is not supported", part.Type)
		}
		for _, piece := range part.Single {
			if piece.SpecialToken == nil { // the text itself, which a prompt must end with
				break
			}
			ids = append(ids, part.SpecialTokens[piece.SpecialToken.ID].IDs...)
		}
	}
	return ids, nil
}

// simplify leaves only steps that the library runs. It reports whether one that it took out adds leading spaces.
func (d *description) simplify() (spaced bool, err error) {
	if d.Model.Type = cmp.Or(d.Model.Type, "BPE"); len(d.Model.Vocab) == 0 || d.Model.Merges == nil {
		return false, errors.New("there is no BPE vocabulary with merges")
	}
	normalizers := d.Normalizer.flat()
	d.Normalizer = step{}
	for _, s := range normalizers {
		switch {
		case s.Type == "Prepend" && s.Prepend == space:
			spaced = true
		case s.Type == "Replace" && s.Pattern.String == " " && s.Content == space: // the library does this unasked
		case s.Type == "NFC":
			d.Normalizer = s
		default:
			return false, fmt.Errorf("the normalizer %s is not supported", s.Type)
		}
	}
	splitters := d.PreTokenizer.flat()
	byteLevel := slices.ContainsFunc(splitters, func(s step) bool { return s.Type == "ByteLevel" })
	sentencePiece := slices.ContainsFunc(d.Decoder.flat(), func(s step) bool { return s.Pattern.String == space })
	switch {
	case d.PreTokenizer.Type == "Metaspace":
		d.PreTokenizer.Split = cmp.Or(d.PreTokenizer.Split, new(true))
	case byteLevel == sentencePiece || sentencePiece && len(splitters) > 0:
		return false, fmt.Errorf("the pre-tokenizer %q with the decoder %q is neither byte-level BPE nor SentencePiece", d.PreTokenizer.Type, d.Decoder.Type)
	}
	for i, s := range splitters {
		if s.Type == "Digits" && s.IndividualDigits {
			splitters[i] = split(`\p{N}`)
		}
	}
	if len(splitters) > 1 {
		d.PreTokenizer.PreTokenizers = splitters
	}
	return spaced, nil
}
