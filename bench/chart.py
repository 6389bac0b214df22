"""Draws docs/board.svg from the first table of docs/performance.md.

    python bench/chart.py
"""

import math
import re
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
ROW, ONE, DOUBLING, TOP = 17, 175, 105, 52  # pixels

table = re.search(r"^\| case \|.*?\n\n", (DOCS / "performance.md").read_text(), re.M | re.S)[0]
rows = [[cell.strip(" *×") for cell in line.split("|")[1:-1]] for line in table.strip().splitlines()[2:]]
bottom = TOP + ROW * len(rows)
parts = ['<rect width="100%" height="100%" fill="white"/>',
         '<text x="10" y="18" font-weight="bold">Weft\'s speed over the fastest of PyTorch, Inductor, XLA, ONNX Runtime and OpenVINO</text>']
for doublings in range(6):
    x = ONE + DOUBLING * doublings
    parts.append(f'<path d="M{x} {TOP - 8}V{bottom}" stroke="#ccc"/><text x="{x}" y="{TOP - 13}" text-anchor="middle">{2**doublings}×</text>')
for i, (name, *_, ratio) in enumerate(sorted(rows, key=lambda row: -float(row[-1]))):
    y, length = TOP + ROW * i, DOUBLING * math.log2(float(ratio))
    parts.append(f'<text x="{ONE - 20}" y="{y + 10}" text-anchor="end">{name}</text>'
                 f'<rect x="{ONE + min(length, 0):.0f}" y="{y}" width="{max(abs(length), 1):.0f}" height="{ROW - 5}" fill="#3465a4"/>'
                 f'<text x="{ONE + max(length, 0) + 5:.0f}" y="{y + 10}">{ratio}</text>')
svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{bottom + 8}" font-family="sans-serif" font-size="12">'
(DOCS / "board.svg").write_text("\n".join([svg, *parts, "</svg>\n"]))
