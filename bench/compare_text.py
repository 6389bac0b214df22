"""Times sentence-transformers on the texts that BenchmarkEmbed in ./text reads.

    pip install 'sentence-transformers[onnx,openvino]' torch==2.10  # OpenVINO's export needs torch.jit.trace
    python bench/compare_text.py FOLDER                 # writes the texts and exports the model, once
    python bench/compare_text.py FOLDER onnx onnx-int8  # times some of the BACKENDS
    WEFT_TEXTS=FOLDER go test ./text -run xx -bench Embed

The texts are paragraphs and sentences of Python's own manual.
"""
import os, pathlib, random, re, sys, time
from concurrent.futures import ThreadPoolExecutor
from pydoc_data.topics import topics

import numpy as np
import torch
from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model

MODEL, CALLERS = "sentence-transformers/all-MiniLM-L6-v2", 16
FLOAT32 = {"ov_config": {"INFERENCE_PRECISION_HINT": "f32"}}  # or it takes bfloat16 where the processor has that
BACKENDS = {
    "torch": ("torch", {}),
    "onnx": ("onnx", {"file_name": "onnx/model.onnx"}),
    "openvino": ("openvino", {"file_name": "openvino/openvino_model.xml", **FLOAT32}),
    "openvino-default": ("openvino", {"file_name": "openvino/openvino_model.xml"}),
    "onnx-int8": ("onnx", {"file_name": "onnx/model_int8.onnx"}),
    "openvino-int8": ("openvino", {"file_name": "openvino/openvino_model_int8.xml"}),
}


def prepare(folder):
    import nncf, openvino

    paragraphs = sorted({" ".join(p.split()) for text in topics.values() for p in text.split("\n\n") if len(re.findall(r"\b[a-z]{2,}\b", p)) > 3})
    sentences = sorted({s for p in paragraphs for s in re.findall(r"[A-Z][a-z ,]{25,70}\.", p)})
    mixed = random.Random(1).choices(paragraphs, k=2000)
    folder.mkdir(exist_ok=True)
    (folder / "mixed.txt").write_text("\n".join(mixed), "utf-8")
    (folder / "short.txt").write_text("\n".join(random.Random(2).choices(sentences, k=800)), "utf-8")

    saved = str(folder / "model")
    model = SentenceTransformer(MODEL)
    model.save(saved)
    np.save(folder / "first.npy", model.encode(mixed[:32]))
    exported = SentenceTransformer(saved, backend="onnx")
    exported.save(saved)
    export_dynamic_quantized_onnx_model(exported, "avx512_vnni", saved, file_suffix="int8")
    SentenceTransformer(saved, backend="openvino").save(saved)
    samples = nncf.Dataset([dict(model.tokenizer([text], truncation=True, return_tensors="np")) for text in mixed[-32:]])
    quantised = nncf.quantize(openvino.Core().read_model(f"{saved}/openvino/openvino_model.xml"), samples, model_type=nncf.ModelType.TRANSFORMER,
                              subset_size=32, advanced_parameters=nncf.AdvancedQuantizationParameters(disable_bias_correction=True))
    openvino.save_model(quantised, f"{saved}/openvino/openvino_model_int8.xml", compress_to_fp16=False)


def rate(texts, embed):
    start = time.perf_counter()
    embed(texts)
    return len(texts) / (time.perf_counter() - start)


def compare(folder, name):
    backend, settings = BACKENDS[name]
    torch.set_num_threads(os.cpu_count() if backend == "torch" else 1)  # its idle threads would spin beside the backend's
    model = SentenceTransformer(str(folder / "model"), backend=backend, model_kwargs=settings)
    mixed, short = ((folder / file).read_text("utf-8").split("\n") for file in ["mixed.txt", "short.txt"])
    cosine = (model.encode(mixed[:32]) * np.load(folder / "first.npy")).sum(1).mean()
    corpus = {size: round(rate(mixed, lambda texts: model.encode(texts, batch_size=size))) for size in [8, 32]}
    callers = {}
    for threads in [1] if backend == "openvino" else [1, CALLERS]:  # OpenVINO's model serves one call at a time, so callers queue
        with ThreadPoolExecutor(threads) as pool:
            callers[threads] = round(rate(short, lambda texts: list(pool.map(model.encode, texts))))
    print(f"{name}: texts/s by batch size {corpus}, with {CALLERS} callers by threads {callers}, cosine {cosine:.4f}", flush=True)


if __name__ == "__main__":
    folder = pathlib.Path(sys.argv[1])
    if not (folder / "model/openvino/openvino_model_int8.xml").exists():
        prepare(folder)
    for name in sys.argv[2:]:
        compare(folder, name)
