"""Print speed ratios as a Markdown table: python -m benchmarks [WORD ...]."""

import argparse
import importlib

from benchmarks.harness import compare

AREAS = ("selection", "explanations", "peers")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only cases whose area or name has one")
    words = parser.parse_args().words

    def wanted(text):
        return not words or any(word in text for word in words)

    print("| Work | Peer | Peer (s) | Ours (s) | Ratio |\n|---|---|--:|--:|--:|")
    for area in AREAS:
        for case in importlib.import_module(f"benchmarks.{area}").cases():
            if wanted(f"{area} {case.name}"):
                ours, peer = compare(case)
                cells = case.name, case.peer, f"{peer:.3g}", f"{ours:.3g}", f"{peer / ours:,.0f}×"
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
