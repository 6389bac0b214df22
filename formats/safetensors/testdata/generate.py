"""Writes this folder's file with PyTorch and the safetensors package. Run it here."""
import torch
from safetensors.torch import save_file

dtypes = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64".split()
tensors = {name: torch.arange(6).reshape(2, 3).to(getattr(torch, name)) for name in dtypes}
tensors |= {"scalar": torch.tensor(2.5), "empty": torch.zeros(0, 3)}
save_file(tensors, "torch.safetensors", {"format": "pt"})
