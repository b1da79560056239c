"""A class on a real JupyterHub, set up as teaching/hub has it, on loopback.

Students work through a lesson at once, while one more crashes again and again and another loops
for ever. Nobody else may lose anything. Run it with `make class-test` or `make slurm-test`.
"""

import argparse
import contextlib
import os
import shutil
import signal
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import cluster
import psutil
import requests
from machine import Machine, free_ports, processes_of, wait_until
from student import Student

SHIPPED = Path(__file__).resolve().parents[2] / "teaching/hub"
MEGABYTE = 1e6

# Added to a copy of the shipped file.
SETTINGS = """
c.JupyterHub.bind_url = "http://127.0.0.1:{0}"
c.JupyterHub.hub_port = {1}
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{2}"
c.PAMAuthenticator.allowed_groups = {{{group!r}}}
c.PAMAuthenticator.admin_groups = set()
c.Spawner.environment["WARPBOOK_DEVICE"] = {device!r}
"""

CRASHES = ["*(volatile int *)8 = 1;", "abort();", "kill(getpid(), SIGKILL);"]
ENDLESS = """
__global__ void spin(volatile int *flag) { while (!*flag) {} }
spin<<<64, 32>>>(zeros<int>(1));
"""


def start_hub(machine, shipped):
    ports, device = free_ports(3), os.environ.get("WARPBOOK_DEVICE", "sim")
    settings = shutil.copytree(SHIPPED, machine.folder / "settings") / shipped
    with open(settings, "a") as file:
        file.write(SETTINGS.format(*ports, group=machine.group, device=device))
    # A Node.js that is not Debian's must be told where Debian's proxy keeps its modules.
    command = [sys.executable, "-m", "jupyterhub", "-f", settings]
    hub = machine.start("hub", command, NODE_PATH="/usr/share/nodejs")

    def ready():
        assert hub.poll() is None, "the hub did not start"
        return "JupyterHub is now running" in (machine.folder / "hub.log").read_text()

    wait_until(ready, "the hub")
    return psutil.Process(hub.pid), f"http://127.0.0.1:{ports[0]}"


def together(tasks):
    """Runs them all at once, and raises the first failure without waiting for the rest."""
    pool = ThreadPoolExecutor(len(tasks))
    try:
        for task in as_completed([pool.submit(*task) for task in tasks]):
            task.result()
    finally:
        pool.shutdown(wait=False)


# ---- Checks


def check_doors(machine, address, student, neighbour):
    assert not Student(address, student.name, "not the password").log_in()
    assert not Student(address, *machine.add_user("guest", enrolled=False)).log_in()
    try:
        student.call("GET", f"user/{neighbour.name}/api/contents")
    except requests.HTTPError as refusal:
        assert refusal.response.status_code == 403
    else:
        raise AssertionError("one student can read another's files")
    assert student.run("%env WARPBOOK_CELL_SECONDS=9999").ename == "UsageError"
    assert student.run("Array<float> large(3 << 28);").ename == "CudaError"


def check_ports(hub, names):
    for process in [hub, *hub.children(), *processes_of(names)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            ports = [each.laddr for each in process.net_connections() if each.status == "LISTEN"]
            assert not (ports and process.name() == "warpbook"), "a kernel has TCP ports"
            assert all(port.ip == "127.0.0.1" for port in ports), (process, ports)


# ---- What each student does


def study(student, number, finished):
    student.ok(f"int mine = {number}, first_process = getpid();")
    printed = ""
    for code in student.lesson:
        if code.startswith("%check"):  # of a starter that they have left as it was
            assert student.run(code).ename == "CheckFailed", student.cells[-1]
        else:
            printed += student.ok(code)
    assert "0 of 400 are wrong" in printed, printed
    finished.append(student)


def check_nothing_lost(student, number):
    assert student.ok("!id -un").strip() == student.name
    assert student.ok('printf("%d %d", mine, first_process == getpid());') == f"{number} 1"


def crash(student, over):
    student.ok("#include <signal.h>\nint mine = 7;")
    while not over():
        for code in CRASHES:
            assert student.run(code).ename == "Crash", student.cells[-1]


def loop(student, over):
    student.ok("int mine = 7;")
    while not over():  # the cap on a cell's time ends each turn but the last
        assert student.run(ENDLESS).ename == "Interrupted", student.cells[-1]


def rescue(student, over):
    """Presses the stop button once the others have done, until the endless cell has ended."""
    while not over():
        time.sleep(0.5)
    while student.running == ENDLESS:
        student.call("POST", f"{student.kernel}/interrupt")
        time.sleep(2)


# ---- Measuring


def megabytes(processes):
    """Their proportional set size, in which a shared page is counted once."""
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / MEGABYTE


def watch_memory(hub, names, over, samples):
    while not samples or not over():
        proxy = [child for child in hub.children() if child.uids().real == 0]
        samples.append(megabytes([hub, *proxy, *processes_of(names)]))
        time.sleep(3)


def report(machine, students, crasher, looper, peak):
    first = [student.cells[0].seconds for student in students]
    rest = [cell.seconds for student in students for cell in student.cells[1:]]
    for label, seconds in (("First cell", first), (f"The other {len(rest)} cells", rest)):
        print(f"{label}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s")
    crashes = sum(cell.ename == "Crash" for cell in crasher.cells)
    capped = sum("time limit" in cell.evalue for cell in looper.cells)
    print(f"Meanwhile: {crashes} crashes, and an endless kernel (stopped by the cap: {capped})")

    theirs = processes_of([student.name for student in students])
    kernels = megabytes(each for each in theirs if each.name() == "warpbook") / len(students)
    servers = megabytes(theirs) / len(students) - kernels
    print(f"Memory: {peak:.0f} MB at the peak in all; at the end, for each student,", end=" ")
    print(f"{kernels:.0f} MB for warpbook and {servers:.0f} MB for Jupyter")
    cache = sum(path.stat().st_size for path in machine.folder.glob("s0/.cache/warpbook/**/*"))
    print(f"Disk: {cache / MEGABYTE:.0f} MB of cache for a student")
    print(f"Load: {os.getloadavg()[0]:.1f} on {len(os.sched_getaffinity(0))} cores")


def hold_class(machine, count, slurm):
    print(f"Load before: {os.getloadavg()[0]:.1f}. Making users {machine.group}-*")
    accounts = [machine.add_user(f"s{number}") for number in range(count + 2)]
    names = [name for name, _ in accounts]
    if slurm:
        cluster.start(machine, len(accounts))
    hub, address = start_hub(machine, "slurm.py" if slurm else "shared_machine.py")
    *students, crasher, looper = everyone = [Student(address, *account) for account in accounts]

    began = time.monotonic()
    together([(student.arrive,) for student in everyone])
    print(f"{len(everyone)} students logged in and had kernels in {time.monotonic() - began:.0f} s")

    finished, samples = [], []

    def over():
        return len(finished) == count or machine.ending.is_set()

    began = time.monotonic()
    tasks = [(study, student, number, finished) for number, student in enumerate(students)]
    tasks += [(crash, crasher, over), (loop, looper, over), (rescue, looper, over)]
    together([*tasks, (watch_memory, hub, names, over, samples)])
    print(f"{count} finished the lesson in {time.monotonic() - began:.0f} s")
    report(machine, students, crasher, looper, max(samples))

    together([(check_nothing_lost, student, number) for number, student in enumerate(students)])
    for student in (crasher, looper):
        assert student.ok('printf("%d", mine);') == "7"
    check_doors(machine, address, students[0], crasher)
    if slurm:
        cluster.check_jobs(everyone)
    else:
        check_ports(hub, names)
    together([(student.leave,) for student in everyone])
    if slurm:
        cluster.wait_for_no_jobs()


def give_up(number, _frame):
    sys.exit("The class ran out of time." if number == signal.SIGALRM else "Stopped.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=30, help="besides the two in trouble")
    parser.add_argument("--minutes", type=int, default=20, help="after which it fails")
    parser.add_argument("--slurm", action="store_true")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    endings = (signal.SIGALRM, signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for number in endings:
        signal.signal(number, give_up)
    signal.alarm(60 * options.minutes)
    with Machine() as machine:
        try:
            hold_class(machine, options.students, options.slurm)
        except BaseException:
            machine.print_logs()
            raise
        finally:
            for number in endings:  # tidying up must finish
                signal.signal(number, signal.SIG_IGN)
            machine.ending.set()
    print("Passed: nobody lost anything. The users and their files have been removed.")


main()
