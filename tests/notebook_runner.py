"""Run notebooks, and hold their stored outputs against the fresh ones.

As a script, it reads lines of `path<tab>flags` and answers each with an exit status. Importing PyTorch takes longer
than most notebooks do, so each one runs in a fork of a process that has done it.
"""

import base64
import importlib
import io
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from fastcore.nbio import read_nb, write_nb
from nbdev import test
from PIL import Image

NUMBER = re.compile(r"-?\d[\d,]*\.?\d*(?:e[-+]?\d+)?")


def shown(cell):
    """A cell's text and its pictures. Warnings depend on the machine, and are left out."""
    texts, pictures = [], []
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        if "image/png" in data:
            pictures.append(Image.open(io.BytesIO(base64.b64decode("".join(data["image/png"])))).convert("L"))
        elif output.get("name") != "stderr":
            table = re.sub(
                r"(?s)<style.*?</style>|<[^>]*>", " ", "".join(data.get("text/html", ""))
            )  # Plain text depends on the terminal
            texts.append(
                table.strip() or "".join(data.get("text/markdown") or data.get("text/plain") or output.get("text", ""))
            )
    return " ".join(" ".join(texts).split()), pictures


def same_number(one, other):
    """Equal, but for a last digit that rounding can turn."""
    first, second = (float(text.replace(",", "")) for text in (one, other))
    decimals = re.search(r"\.(\d+)$", one)
    last_digit = 1.01 * 10.0 ** -len(decimals[1]) if decimals else 0
    return abs(first - second) <= max(last_digit, 1e-6 * abs(first))


def same_picture(one, other):
    return one.size == other.size and (abs(np.asarray(one, int) - np.asarray(other, int)) > 48).mean() < 0.001


def staleness(stored, fresh):
    """Why a cell's stored output is not its fresh one, if it is not."""
    (old, old_pictures), (new, new_pictures) = shown(stored), shown(fresh)
    exact = not re.search(r"^#\| varies$", fresh.source, re.MULTILINE)
    same_words = NUMBER.sub("#", old) == NUMBER.sub("#", new)
    if not same_words or (exact and not all(map(same_number, NUMBER.findall(old), NUMBER.findall(new)))):
        return f"it has\n{old[:1000]}\nbut now gives\n{new[:1000]}"
    if len(old_pictures) != len(new_pictures) or (exact and not all(map(same_picture, old_pictures, new_pictures))):
        return "its picture has changed"
    return None


def passes(path, flags):
    """With the flag `save`, the fresh outputs replace the stored ones."""
    if "save" in flags:
        return test.test_nb(path, skip_flags=["slow"], force_flags=flags, save=True)[0]
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy(path, folder))
        test.write_nb = lambda nb, _: write_nb(nb, copy)  # It runs in its own folder, and is saved elsewhere
        if not test.test_nb(path, skip_flags=["slow"], force_flags=flags, save=True)[0]:
            return False
        pairs = zip(read_nb(path).cells, read_nb(copy).cells, strict=True)
        stale = {stored.id: reason for stored, fresh in pairs if (reason := staleness(stored, fresh))}
    for cell, reason in stale.items():
        print(f"Cell {cell!r} of {path} is stale: {reason}\nRun `make outputs`, and reread the prose around it.")
    return not stale


if __name__ == "__main__":
    for module in ("matplotlib.pyplot", "scipy.stats", "torch._dynamo", "reprl_nb.public"):
        importlib.import_module(module)
    pd.set_option("display.max_columns", 20)  # As in a notebook
    for line in sys.stdin:
        path, flags = line.rstrip("\n").split("\t")
        child = os.fork()
        if not child:
            os.dup2(2, 1)
            passed = False
            try:
                passed = passes(path, flags.split())
            except Exception:
                sys.excepthook(*sys.exc_info())
            sys.stdout.flush()
            os._exit(0 if passed else 1)
        print(os.waitpid(child, 0)[1], flush=True)
