"""Runs a command with the programs of a BPF object attached: bare.py OBJECT COMMAND...

Descriptors hold the programs, so they end with this process.
"""

import ctypes
import subprocess
import sys


def main() -> int:
    libbpf = ctypes.CDLL("libbpf.so.1")
    pointer = ctypes.c_void_p
    for function in (libbpf.bpf_object__open, libbpf.bpf_object__next_program, libbpf.bpf_program__attach):
        function.restype = pointer
    programs = pointer(libbpf.bpf_object__open(sys.argv[1].encode()))
    if not programs or libbpf.bpf_object__load(programs) != 0:
        return 1
    program = pointer()
    while program := pointer(libbpf.bpf_object__next_program(programs, program)):
        if not libbpf.bpf_program__attach(program):
            return 1
    return subprocess.call(sys.argv[2:])


if __name__ == "__main__":
    sys.exit(main())
