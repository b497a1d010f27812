"""Compares `ucs-debug lookup` with llvm-symbolizer, and counts each kind of difference.

    differential.py UCS_DEBUG LIBRARY

The inline chain and every line must be equal. A name or a path may be spelled another way, but only
where other evidence shows that it means the same. docs/reports.md explains the kinds.
"""
import collections
import json
import os
import re
import subprocess
import sys

COUNT = 10000
Frame = collections.namedtuple("Frame", "function file line")


def run(*command, text=""):
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def file_with_symbols(library):
    build_id = re.search("Build ID: (..)(.*)", run("readelf", "-n", library))
    separate = f"/usr/lib/debug/.build-id/{build_id[1]}/{build_id[2]}.debug"
    return separate if os.path.exists(separate) else library


def ask_us(command, library, addresses):
    chains = collections.defaultdict(list)
    for line in run(command, "lookup", "-e", library, text=addresses).splitlines():
        found = re.fullmatch(r"(\S+) (.*)  (.*):(\d+)( \(inlined\))?", line)
        chains[found[1]].append(Frame(found[2], os.path.normpath(found[3]), int(found[4])))
    return list(chains.values())


def ask_llvm(library, addresses, flag):
    output = run("llvm-symbolizer", "--output-style=JSON", flag, "-e", library, text=addresses)
    return [[Frame(frame["FunctionName"] or "??", os.path.normpath(frame["FileName"] or "??"),
                   frame["Line"]) for frame in json.loads(line)["Symbol"]]
            for line in output.splitlines()]


def symbols_by_name(path):
    """The ranges of each name, both mangled and demangled."""
    ranges = collections.defaultdict(set)
    for flags in [], ["--demangle"]:
        table = run("nm", "--print-size", "--defined-only", *flags, path)
        for start, size, name in re.findall(r"^(\w{16}) (\w{16}) . ([^@\n]*)", table, re.M):
            ranges[name].add(range(int(start, 16), int(start, 16) + int(size, 16)))
    return ranges


def compare_files(ours, theirs):
    if ours == theirs:
        return None
    directory = os.path.dirname(ours)
    if not os.path.isabs(ours) and directory and theirs == f"{directory}/{ours}":
        return "doubled directory"
    return "UNEXPLAINED file"


def compare_names(ours, theirs, source_name, is_symbol_here):
    if ours == theirs:
        return None
    if theirs.startswith(ours + " [clone ."):
        return "clone"
    if ours == source_name:
        return "source name"
    if is_symbol_here(ours):
        return "alias"
    if ours.endswith("::" + source_name):
        return "scopes"
    return "UNEXPLAINED name"


def main(command, library):
    symbols = file_with_symbols(library)
    addresses = run(os.path.join(os.path.dirname(__file__), "addresses.sh"), str(COUNT), symbols)
    ranges = symbols_by_name(symbols)
    theirs = ask_llvm(library, addresses, "--no-demangle")

    # With our demangler, since the two differ in spaces and abbreviations.
    names = sorted({frame.function for chain in theirs for frame in chain})
    demangled = dict(zip(names, run("c++filt", "--no-verbose", text="\n".join(names)).splitlines()))

    kinds = collections.Counter()
    for address, ours, chain, plain in zip(addresses.split(), ask_us(command, library, addresses),
                                           theirs, ask_llvm(library, addresses, "--functions=short"),
                                           strict=True):
        found = set()
        if [frame.line for frame in ours] != [frame.line for frame in chain]:
            found.add("UNEXPLAINED line or chain")
        for own, other, source in zip(ours, chain, plain):
            found.add(compare_files(own.file, other.file))
            found.add(compare_names(
                own.function, demangled[other.function], source.function,
                lambda name: own is ours[-1] and any(int(address, 16) in r for r in ranges[name])))
        found.discard(None)
        kinds.update(found or ["identical"])
        if any(kind.startswith("UNEXPLAINED") for kind in found):
            print(address, ours, chain, file=sys.stderr)
        else:
            kinds["agree"] += 1
    for kind, count in sorted(kinds.items()):
        print(f"{kind}: {count}")


main(*sys.argv[1:])
