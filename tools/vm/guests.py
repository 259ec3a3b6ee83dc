"""The architectures and kernels that are tested."""

from dataclasses import dataclass

from . import host


@dataclass(frozen=True)
class Architecture:
    name: str  # Debian's, and that of the file in cmake/toolchains
    triplet: str
    elf_machine: str  # as readelf prints it
    qemu: str
    qemu_package: str
    accelerator: str
    board: str
    console: str

    @property
    def is_native(self) -> bool:
        return self.name == host.architecture()


AMD64 = Architecture(
    name="amd64",
    triplet="x86_64-linux-gnu",
    elf_machine="Advanced Micro Devices X86-64",
    qemu="qemu-system-x86_64",
    qemu_package="qemu-system-x86",
    # With a thread for each core, QEMU 7.2 can keep running code that the kernel has since patched, and
    # switching a tracepoint on then ends in an int3 oops or a lockup. The price of one thread is that busy
    # cores take turns, a timer tick each.
    accelerator="tcg,thread=single",
    board="pc",
    console="ttyS0",
)
ARM64 = Architecture(
    name="arm64",
    triplet="aarch64-linux-gnu",
    elf_machine="AArch64",
    qemu="qemu-system-aarch64",
    qemu_package="qemu-system-arm",
    accelerator="tcg",
    board="virt",
    console="ttyAMA0",
)
ARMHF = Architecture(
    name="armhf",
    triplet="arm-linux-gnueabihf",
    elf_machine="ARM",
    qemu="qemu-system-arm",
    qemu_package="qemu-system-arm",
    accelerator="tcg",
    board="virt,highmem=off",  # without LPAE the kernel cannot reach PCI above 4 GiB
    console="ttyAMA0",
)
# Only for the 32-bit static binary, which has to run on ARMv6.
ARMEL = Architecture(
    name="armel",
    triplet="arm-linux-gnueabi",
    elf_machine="ARM",
    qemu="qemu-system-arm",
    qemu_package="qemu-system-arm",
    accelerator="tcg",
    board="raspi0",
    console="ttyAMA0",
)


@dataclass(frozen=True)
class Guest:
    name: str
    description: str
    kernel_arch: Architecture
    user_arch: Architecture
    kernel_pattern: str  # of package names; the newest match is used
    cpu_model: str
    cpu_count: int
    cgroup_version: int = 2
    counts_instructions: bool = False


def _own_kernel(flavour: str) -> str:
    """The kernel that came with the release. Debian 12 also offers 6.12, with "+deb12" in the name."""
    return rf"linux-image-6\.(1\.0-\d+|12\.\d+\+deb13)-{flavour}"


GUESTS = (
    Guest(
        name="amd64",
        description="the kernel of a Debian server: 6.1 on Debian 12, and 6.12 on Debian 13",
        kernel_arch=AMD64,
        user_arch=AMD64,
        kernel_pattern=_own_kernel("cloud-amd64"),
        cpu_model="qemu64",
        cpu_count=2,
    ),
    Guest(
        name="amd64-rt",
        description="Linux 6.12 with PREEMPT_RT",
        kernel_arch=AMD64,
        user_arch=AMD64,
        kernel_pattern=r"linux-image-6\.12\.[^-]+-rt-amd64",
        cpu_model="qemu64",
        cpu_count=2,
    ),
    Guest(
        name="arm64-16k",
        description="Linux 6.12 with 16K pages, like a Raspberry Pi 5",
        kernel_arch=ARM64,
        user_arch=ARM64,
        kernel_pattern=r"linux-image-6\.12\.[^-]+-arm64-16k",
        cpu_model="cortex-a76",
        cpu_count=4,
    ),
    Guest(
        name="armhf",
        description="32-bit Linux with cgroup v1 and no BTF, like an older Pi",
        kernel_arch=ARMHF,
        user_arch=ARMHF,
        kernel_pattern=_own_kernel("armmp"),
        cpu_model="cortex-a15",
        cpu_count=4,
        cgroup_version=1,
    ),
    Guest(
        name="armhf-on-arm64",
        description="32-bit programs on 64-bit Linux, like a Pi 4 with the 32-bit system",
        kernel_arch=ARM64,
        user_arch=ARMHF,
        kernel_pattern=_own_kernel("arm64"),
        cpu_model="cortex-a72",
        cpu_count=4,
    ),
)
DEFAULT_GUESTS = ("amd64", "armhf")
