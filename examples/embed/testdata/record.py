"""Records what Python's tokenizer and ONNX Runtime make of awkward texts, in golden.json.

It also writes tokenizer.json with only the words that those texts need, so that the tokenizer's test needs no download.
"""

import json
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL, HERE = "Xenova/all-MiniLM-L6-v2", Path(__file__).parent
TEXTS = [
    "Hello, world!",
    "",
    "   ",
    "Café naïve résumé Ångström İstanbul Straße cafe\u0301",
    "我喜欢吃北京烤鸭。日本語のテキスト、がぎ 한국어 문장 \uf90a",
    "I ❤️ Go 🚀🚀 👩‍👩‍👧 ok",
    "Привет, мир! ΟΔΟΣ Ελλάδα مرحبا नमस्ते สวัสดี",
    "tab\tline\r\nnbsp\u00a0zero\u200bwidth\x00nul\ufffd x",
    "\ufeffmark soft\u00adhyphen\u2028line\u3000wide \ue000 \x0b\x0c\x85z",
    "$5+3=8 ^_^ a|b `c` <tag> €9 © don't — “quoted” … ¿qué? ﬁne ＦＵＬＬ",
    "[CLS] a [MASK] b[SEP]c [mask]",
    "a" * 100 + " " + "b" * 101,
    "unaffable words, " * 70,
]

path = hf_hub_download(MODEL, "tokenizer.json")
tokenizer, session = Tokenizer.from_file(path), onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
tokenizer.no_padding()
tokenizer.enable_truncation(256)


def embed(ids):
    ids = np.array([ids])
    states, = session.run(None, {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)})
    mean = states[0].mean(0)
    return mean / np.linalg.norm(mean)


encodings = [encoding.ids for encoding in tokenizer.encode_batch(TEXTS)]
cases = [{"text": text, "ids": ids, "score": round(float(embed(ids) @ embed(encodings[0])), 7)} for text, ids in zip(TEXTS, encodings)]
(HERE / "golden.json").write_text("[\n" + ",\n".join(json.dumps(case) for case in cases) + "\n]\n")

config = json.loads(Path(path).read_text(encoding="utf-8"))
used = {token["id"] for token in config["added_tokens"]}.union(*encodings)
config["model"]["vocab"] = {word: number for word, number in config["model"]["vocab"].items() if number in used}
(HERE / "tokenizer.json").write_text(json.dumps(config) + "\n")
