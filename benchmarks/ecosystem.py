"""Lints released packages and compares the errors and warnings with ecosystem.toml: ecosystem.py [WHEEL...]."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from wheels import LISTED, PROMPTFLIGHT, unpacked


def lint(wheel: str) -> tuple[dict[tuple[str, str], str], dict[str, int]]:
    command = [*PROMPTFLIGHT, "check", "--output-format", "json"]
    run = subprocess.run(command, cwd=unpacked(wheel), stdout=subprocess.PIPE, text=True, check=False)
    report = json.loads(run.stdout)
    findings = [finding for finding in report["findings"] if finding["severity"] != "note"]
    return {(each["rule"], f"{each['path']}:{each['line']}"): each["message"] for each in findings}, report["summary"]


def main() -> int:
    wheels = sys.argv[1:] or LISTED["wheels"]
    real = total = differences = 0
    with ThreadPoolExecutor(2) as pool:
        for wheel, (found, summary) in zip(wheels, pool.map(lint, wheels), strict=True):
            listed = {(each["rule"], each["at"]): each for each in LISTED["findings"] if each["project"] == wheel}
            print(f"{wheel}: {len(found)} findings in {summary['prompts']} prompts")
            for rule, place in sorted(found.keys() - listed.keys()):
                print(f"  new: {rule} at {place}: {found[rule, place]}")
            for rule, place in sorted(listed.keys() - found.keys()):
                print(f"  gone: {rule} at {place}: {listed[rule, place]['why']}")
            differences += len(found.keys() ^ listed.keys())
            real += sum(listed[key]["verdict"] == "real" for key in found.keys() & listed.keys())
            total += len(found)
    print(f"{real} of {total} errors and warnings are listed as real; {differences} differences from the list")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
