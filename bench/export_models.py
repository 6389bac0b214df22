"""Fetches pretrained models, exports them to ONNX, and records ONNX Runtime's results.

    pip install torch torchvision timm 'transformers<5' onnx onnxruntime
    python bench/export_models.py models 'minilm|resnet'

It writes DIR/<model>/model.onnx and, for each of several sizes of that one file,
DIR/<model>/<size>/inputs.npz and outputs.npz. TestPretrained and compare_models.py read them.
"""

import argparse
import re
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download

BATCH, TEXT = {0: "batch"}, {0: "batch", 1: "sequence"}


class Field(torch.nn.Module):
    """Gives a transformers model positional inputs and a single output, as tracing needs."""

    def __init__(self, model, inputs, output):
        super().__init__()
        self.model, self.inputs, self.output = model, inputs, output

    def forward(self, *values):
        return self.model(**dict(zip(self.inputs, values)))[self.output]


def trace(model, path, sample, input_axes, output, output_axes):
    values = tuple(torch.from_numpy(value) for value in sample.values())
    with torch.no_grad():
        torch.onnx.export(model.eval(), values, path, input_names=list(sample), output_names=[output], opset_version=18,
                          dynamic_axes=dict.fromkeys(sample, input_axes) | {output: output_axes}, dynamo=False)


def trace_transformer(model, path, sample, axes, output):
    trace(Field(model, list(sample), output), path, sample, axes, output, axes)


def minilm(path, _):
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)


def resnet18(path, sample):
    import timm

    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    trace(model, path, sample, BATCH, "logits", BATCH)


def vit(path, sample):
    from transformers import ViTForImageClassification

    trace_transformer(ViTForImageClassification.from_pretrained("google/vit-base-patch16-224"), path, sample, BATCH, "logits")


class Causal(Field):
    """Makes the causal mask itself, because transformers makes it with vmap, which cannot be traced."""

    def forward(self, input_ids, attention_mask):
        places = torch.arange(input_ids.shape[1])
        visible = (places <= places[:, None]) & attention_mask[:, None, None, :].bool()
        return super().forward(input_ids, torch.where(visible, 0, torch.finfo(torch.float32).min))


def distilgpt2(path, sample):
    from transformers import GPT2LMHeadModel

    model = GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2", use_cache=False)
    trace(Causal(model, list(sample), "logits"), path, sample, TEXT, "logits", TEXT)


def whisper_encoder(path, sample):
    from transformers import WhisperModel

    trace_transformer(WhisperModel.from_pretrained("openai/whisper-tiny").encoder, path, sample, BATCH, "last_hidden_state")


def tokens(vocabulary, types):
    """Draws sequences of which all but the first end in padding."""

    def draw(rng, batch, sequence):
        lengths = np.append(sequence, rng.integers(1, sequence + 1, batch - 1))
        mask = (np.arange(sequence) < lengths[:, None]).astype(np.int64)
        inputs = {"input_ids": rng.integers(vocabulary, size=mask.shape), "attention_mask": mask}
        return inputs | ({"token_type_ids": np.zeros_like(mask)} if types else {})

    return draw


def normal(name, *shape):
    return lambda rng, batch: {name: rng.standard_normal((batch, *shape), dtype=np.float32)}


# A model's exporter, its inputs at a size, and the sizes. It is traced at the last.
MODELS = {
    "minilm": (minilm, tokens(30522, types=True), [(1, 1), (1, 16), (1, 128), (8, 64), (3, 37)]),
    "resnet18": (resnet18, normal("image", 3, 224, 224), [(1,), (8,), (3,)]),
    "distilgpt2": (distilgpt2, tokens(50257, types=False), [(1, 1), (1, 16), (1, 128), (3, 37)]),
    "whisper_encoder": (whisper_encoder, normal("input_features", 80, 3000), [(1,), (2,)]),
    "vit": (vit, normal("pixel_values", 3, 224, 224), [(1,), (3,)]),
}


def export(folder, write, draw, sizes):
    rng = np.random.default_rng(0)
    cases = {"x".join(map(str, size)): draw(rng, *size) for size in sizes}
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "model.onnx", [*cases.values()][-1])
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    for size, inputs in cases.items():
        (folder / size).mkdir(exist_ok=True)
        np.savez(folder / size / "inputs.npz", **inputs)
        outputs = zip(session.get_outputs(), session.run(None, inputs))
        np.savez(folder / size / "outputs.npz", **{port.name: value for port, value in outputs})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("only", nargs="?", default="", help="a regular expression on " + ", ".join(MODELS))
    args = parser.parse_args()
    names = [name for name in MODELS if re.search(args.only, name)]
    if not names:
        parser.error(f"no model matches {args.only!r}")
    for name in names:
        export(args.folder / name, *MODELS[name])
        print(args.folder / name, flush=True)


if __name__ == "__main__":
    main()
