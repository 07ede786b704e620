"""Writes what Linux tells of an Orin's cores, as a root for qemu's -L: orin_root.py FOLDER ONLINE COUNT.

ONLINE is a list as the kernel writes it, such as 0-7 or 0,2-3.
"""

import shutil
import sys
from pathlib import Path

FEATURES = (
    "fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp"
)
CLUSTER = 4  # cores


def describe(online: str, count: int) -> dict[str, str]:
    spans = [[int(end) for end in span.split("-")] for span in online.split(",")]
    running = [core for span in spans for core in range(span[0], span[-1] + 1)]
    cpus = {"kernel_max": "255", "possible": f"0-{count - 1}", "present": f"0-{count - 1}", "online": online}
    for core in range(count):
        cpus[f"cpu{core}/online"] = str(int(core in running))
        # A core that is off keeps these files. Without them, ONNX Runtime would not abort.
        cpus[f"cpu{core}/cpufreq/cpuinfo_min_freq"] = "115200"
        cpus[f"cpu{core}/cpufreq/cpuinfo_max_freq"] = "2201600"
    for core in running:
        siblings = ",".join(str(other) for other in running if other // CLUSTER == core // CLUSTER)
        topology = {"physical_package_id": core // CLUSTER, "core_id": core % CLUSTER}
        lists = {"core_siblings_list": siblings, "cluster_cpus_list": siblings, "thread_siblings_list": core}
        cpus |= {f"cpu{core}/topology/{name}": str(value) for name, value in (topology | lists).items()}
    processors = "\n".join(
        f"processor\t: {core}\nFeatures\t: {FEATURES}\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
        "CPU variant\t: 0x0\nCPU part\t: 0xd42\nCPU revision\t: 1\n"
        for core in running
    )
    return {"proc/cpuinfo": processors} | {
        f"sys/devices/system/cpu/{name}": text for name, text in cpus.items()
    }


if __name__ == "__main__":
    root = Path(sys.argv[1])
    shutil.rmtree(root, ignore_errors=True)
    for name, text in describe(sys.argv[2], int(sys.argv[3])).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    (root / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
