"""Trains a small tokenizer of each kind, and records the ids that the tokenizers package gives some awkward texts."""
import json
from pathlib import Path

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

HERE = Path(__file__).parent
TEXTS = [
    "", " ", "The ferry leaves.", "  two spaces,   three,\n\n\tand a tab ", "in 1963, 12345678 or ½ and ٣٤",
    "didn't DIDN'T she's", "naïve cafe\u0301 日本語 🦙\u00a0x", "<s>the</s> the<s><s>", "line\r\nline\n", "a <é>b",
]
WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}%s| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
CORPUS = (HERE / "../../../testdata/ferry.txt").read_text().split("\n") + 40 * TEXTS[2:6]
SPECIAL = ["<s>", "</s>", "<é>"]
START = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])


def byte_level(*splitters, use_regex=True, normalizer=None, start=None, ignore_merges=False):
    tokenizer = Tokenizer(models.BPE(ignore_merges=ignore_merges))
    last = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=use_regex)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*splitters, last]) if splitters else last
    tokenizer.normalizer, tokenizer.decoder = normalizer, decoders.ByteLevel()
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), start]) if start else processors.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.train_from_iterator(
        CORPUS, trainers.BpeTrainer(vocab_size=340, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False))
    return tokenizer


def sentencepiece(normalizer=None, pre_tokenizer=None):
    trained = Tokenizer(models.BPE())
    trained.pre_tokenizer = pre_tokenizers.Metaspace()
    trained.train_from_iterator(CORPUS, trainers.BpeTrainer(vocab_size=140, special_tokens=SPECIAL, show_progress=False))
    model = json.loads(trained.to_str())["model"]
    vocab = model["vocab"] | {f"<0x{b:02X}>": 140 + b for b in range(256)}
    tokenizer = Tokenizer(models.BPE(vocab, [tuple(pair) for pair in model["merges"]], byte_fallback=True))
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.normalizer, tokenizer.pre_tokenizer, tokenizer.post_processor = normalizer, pre_tokenizer, START
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    return tokenizer


def words(digits):
    return pre_tokenizers.Split(Regex(WORDS % digits), "isolated")


KINDS = {
    "gpt-2": byte_level(),
    "smollm": byte_level(pre_tokenizers.Digits(individual_digits=True)),
    "llama-bpe": byte_level(words("{1,3}"), use_regex=False, start=START, ignore_merges=True),
    "qwen2": byte_level(words(""), use_regex=False, normalizer=normalizers.NFC()),
    "llama-2": sentencepiece(normalizer=normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])),
    "metaspace": sentencepiece(pre_tokenizer=pre_tokenizers.Metaspace(prepend_scheme="first", split=False)),
}
for name, tokenizer in KINDS.items():
    golden = {"tokenizer": json.loads(tokenizer.to_str()), "ids": {text: tokenizer.encode(text).ids for text in TEXTS}}
    (HERE / f"{name}.json").write_text(json.dumps(golden, ensure_ascii=False, separators=(",", ":")) + "\n")
