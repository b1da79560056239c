"""The simulator's clock: what events, the host's clocks, %timeit and %%timeline show."""

import json
import re

import pytest
from harness import TESTS, read_source

pytestmark = pytest.mark.sim_only

# A copy of 32 MB takes a card under a millisecond, and the simulator many times that.
SETUP = """
#include <chrono>
#include <unistd.h>
const size_t size = 32 << 20;
char *pinned, *device;
cudaEvent_t start, stop;
cudaStream_t streams[3];
__global__ void bump(char *x) { x[blockIdx.x * blockDim.x + threadIdx.x]++; }
void upload() { cudaMemcpyAsync(device, pinned, size, cudaMemcpyHostToDevice); }
double now() {
    return std::chrono::duration<double, std::milli>(
        std::chrono::steady_clock::now().time_since_epoch()).count();
}
template <class Work> float by_events(Work work) {
    float ms = 0;
    cudaEventRecord(start);
    work();
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    cudaEventElapsedTime(&ms, start, stop);
    return ms;
}
cudaMallocHost(&pinned, size);
cudaMalloc(&device, size);
cudaEventCreate(&start);
cudaEventCreate(&stop);
for (auto &stream : streams) cudaStreamCreate(&stream);
upload();
"""

CLOCKS = """
#include <chrono>
#include <cstdio>
#include <ctime>
#include <sys/time.h>
template <class Clock> double chrono_ms() {
    return std::chrono::duration<double, std::milli>(Clock::now().time_since_epoch()).count();
}
template <clockid_t id> double posix_ms() {
    timespec now;
    clock_gettime(id, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}
double (*clocks[])() = {
    chrono_ms<std::chrono::steady_clock>, chrono_ms<std::chrono::high_resolution_clock>,
    posix_ms<CLOCK_MONOTONIC>, posix_ms<CLOCK_REALTIME>, posix_ms<CLOCK_PROCESS_CPUTIME_ID>,
    [] { return 1e3 * clock() / CLOCKS_PER_SEC; },
    [] { timeval now; gettimeofday(&now, 0); return now.tv_sec * 1e3 + now.tv_usec / 1e3; }};
int main() {
    char *pinned, *device;
    cudaMallocHost(&pinned, 4);
    cudaMalloc(&device, 4);
    for (auto now : clocks) {
        double before = now();
        for (int i = 0; i < 20000; i++) cudaMemcpy(device, pinned, 4, cudaMemcpyHostToDevice);
        printf("%f\\n", now() - before);
    }
    cudaFree(device);
}
"""

H100 = json.loads((TESTS.parent / "cards/h100.json").read_text())
UPLOAD_MS = (32 << 20) / H100["pinned_to_device_gb_s"] / 1e6


def numbers(cell):
    return [float(word) for word in cell.stdout.split()]


def assert_all_show_the_copies(cell):
    expected = 20000 * H100["copy_to_host_us"] / 1e3
    assert numbers(cell) == pytest.approx([expected] * 7, rel=0.25)
    assert "clocks that this cell read, are estimated for the NVIDIA H100" in cell.text


@pytest.fixture
def book(notebook):
    notebook.ok(SETUP)
    return notebook


def test_events_follow_the_card_and_never_vary(book):
    cell = book.ok(
        'for (int i = 0; i < 20; i++) printf("%.6f\\n", by_events([] { bump<<<1, 1>>>(device); }));'
    )
    assert len(set(numbers(cell)[1:])) == 1  # the first finds the caches cold
    assert numbers(cell)[1] == pytest.approx(H100["launch_events_us"] / 1e3, rel=0.2)

    cell = book.ok('printf("%f %f\\n", by_events(upload), by_events([] { usleep(20000); }));')
    copying, sleeping = numbers(cell)
    assert copying == pytest.approx(UPLOAD_MS, rel=0.02)
    assert sleeping >= 20
    (report,) = cell.reports
    assert (report["card"], report["clock_read"]) == ("h100", True)
    assert report["copies"][0]["estimated_ms"] == pytest.approx(UPLOAD_MS, rel=0.02)
    assert report["copies"][0]["limit"] == "PCIe"

    cell = book.ok("%timeit upload()")
    assert cell.reports[0]["timeit"]["wall_ms"] == pytest.approx(UPLOAD_MS, rel=0.05)
    assert "estimated for the NVIDIA H100" in cell.text
    cell = book.ok('printf("%f\\n", time_ms(upload));')
    assert numbers(cell) == pytest.approx([UPLOAD_MS], rel=0.05)
    assert "estimated for the NVIDIA H100" in cell.text
    cell = book.ok("%%time\nupload();")
    assert re.search(r"Wall time: .*, estimated for the NVIDIA H100.* really took", cell.text)
    assert "clocks" not in cell.text


def test_work_is_not_done_until_it_is_due(book):
    cell = book.ok(
        "int polls = 0;\nfor (int i = 0; i < 4; i++) upload();\n"
        "while (cudaStreamQuery(0) == cudaErrorNotReady) polls++;\n"
        'printf("%d %d\\n", polls, cudaGetLastError());'
    )
    polls, error = numbers(cell)
    assert 0 < polls < 3000
    assert error == 0

    timed = "double t0 = now();\nupload();\ndouble t1 = now();\n"
    assert re.search(r"a clock was read \(for cell \d, line 3\) while", book.ok(timed).text)
    assert "was read" not in book.ok(timed + "cudaDeviceSynchronize();\nnow();").text
    copied = "cudaMemcpy(pinned, device, 4, cudaMemcpyDeviceToHost);\nnow();"
    assert "was read" in book.ok(timed + copied).text  # the copy is charged with the upload
    assert "was read" not in book.ok(timed.replace("upload();", "by_events(upload);")).text

    cell = book.ok(
        "float ms = -1;\ncudaEventRecord(start);\nupload();\ncudaEventRecord(stop);\n"
        'printf("%d ", cudaEventElapsedTime(&ms, start, stop));\nprintf("%g", ms);'
    )
    assert cell.stdout == "600 -1"
    assert "Call cudaEventSynchronize" in cell.text


def test_a_clock_stopped_early_shows_only_the_launch(book):
    cell = book.ok(
        "for (int i = 0; i < 50; i++) {\n  double t0 = now();\n  bump<<<4096, 256>>>(device);\n"
        "  double t1 = now();\n  cudaDeviceSynchronize();\n  now();\n"
        '  printf("%f\\n", t1 - t0);\n}'
    )
    assert min(numbers(cell)) < 2 * H100["launch_call_us"] / 1e3


def test_launches_of_one_graph_take_turns_whatever_their_streams(book):
    cell = book.ok(
        "cudaGraph_t graph;\ncudaGraphExec_t instance;\n"
        "cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);\n"
        "bump<<<1, 1, 0, streams[0]>>>(pinned);\ncudaStreamEndCapture(streams[0], &graph);\n"
        "cudaGraphInstantiate(&instance, graph, 0);\n*pinned = 0;\n"
        "for (auto stream : streams) cudaGraphLaunch(instance, stream);\n"
        'cudaStreamSynchronize(streams[2]);\nprintf("%d", *pinned);'
    )
    assert cell.stdout == "3"


def test_the_system_can_reach_managed_memory_that_is_on_the_device(book):
    cell = book.ok(
        "#include <fcntl.h>\n#include <sys/stat.h>\n#include <sys/uio.h>\n"
        "char *managed;\ncudaMallocManaged(&managed, 1 << 17);\n"
        "char *away() { bump<<<1, 1>>>(managed); cudaDeviceSynchronize(); return managed; }\n"
        'printf("%d ", getcwd(away(), 4096) == managed);\n'
        'printf("%d ", lstat(".", (struct stat *)away()));\niovec part = {away(), 8};\n'
        'printf("%zd", preadv2(open("/dev/zero", O_RDONLY), &part, 1, 0, 0));'
    )
    assert cell.stdout == "1 0 8"


def test_a_thread_that_blocks_every_signal_can_read_managed_memory(book):
    cell = book.ok(
        "#include <signal.h>\n#include <thread>\n"
        "char *managed;\ncudaMallocManaged(&managed, 1 << 17);\n*managed = 4;\n"
        "bump<<<1, 1>>>(managed);\ncudaDeviceSynchronize();\n"
        "std::thread([] {\n  sigset_t all;\n  sigfillset(&all);\n"
        '  pthread_sigmask(SIG_BLOCK, &all, 0);\n  printf("%d", *managed);\n}).join();'
    )
    assert cell.stdout == "5"


def test_each_thread_has_a_stream_of_its_own(book):
    book.ok("#include <thread>\nvoid go() { bump<<<1, 1, 0, cudaStreamPerThread>>>(device); }")
    book.ok("go();\ngo();\nbump<<<1, 1>>>(device);\nstd::thread(go).join();")
    book.fails("go();\nstd::thread(go).join();", "DataRace")
    cell = book.ok(
        "void capture(void (*meanwhile)()) {\n  cudaGraph_t graph;\n"
        "  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal);\n"
        '  meanwhile();\n  printf("%d ", cudaStreamEndCapture(cudaStreamPerThread, &graph));\n}\n'
        "capture([] { std::thread(capture, go).join(); });"
    )
    assert cell.stdout == "0 0 "


def test_a_deadline_is_kept_although_the_clock_has_fallen_behind(book):
    cell = book.ok(
        "#include <condition_variable>\n#include <future>\n#include <mutex>\n"
        "for (int i = 0; i < 20; i++) upload();\n"
        "std::mutex mutex;\nstd::condition_variable never;\nstd::promise<int> promise;\n"
        "{\n  std::unique_lock<std::mutex> lock(mutex);\n"
        "  auto wait = std::chrono::milliseconds(20);\n"
        "  double t0 = now();\n  never.wait_for(lock, wait);\n  double t1 = now();\n"
        '  promise.get_future().wait_for(wait);\n  printf("%f %f\\n", t1 - t0, now() - t1);\n}'
    )
    assert min(numbers(cell)) >= 19.9


def test_a_pipeline_is_a_staircase(book):
    cell = book.ok(
        "%%timeline\nfor (int i = 0; i < 6; i++) {\n  size_t part = 4 << 20, at = i * part;\n"
        "  cudaMemcpyAsync(device + at, pinned + at, part, cudaMemcpyDefault, streams[i % 3]);\n"
        "  bump<<<64, 256, 0, streams[i % 3]>>>(device + at);\n"
        "  cudaMemcpyAsync(pinned + at, device + at, part, cudaMemcpyDefault, streams[i % 3]);\n}"
    )
    events = cell.reports[0]["timeline"]["events"]
    ups, kernels, downs = events[0::3], events[1::3], events[2::3]
    for earlier, later in [
        *zip(ups, kernels, strict=True),
        *zip(kernels, downs, strict=True),
        *zip(ups, ups[1:], strict=False),
        *zip(downs, downs[1:], strict=False),
    ]:
        assert earlier["end_ms"] <= later["start_ms"] + 1e-6
    assert downs[0]["start_ms"] < ups[1]["end_ms"]
    assert "They overlap" in cell.text
    assert "Nothing overlaps" in book.ok("%%timeline\nupload();\nupload();").text


def test_managed_memory_moves_when_it_is_touched(book):
    cell = book.ok(
        "char *managed;\ncudaMallocManaged(&managed, 1 << 20);\n"
        "float visit() { return by_events([] { bump<<<4096, 256>>>(managed); }); }\n"
        'printf("%f ", visit());\nprintf("%f ", visit());\n'
        'memset(managed, 0, 1 << 20);\nprintf("%f\\n", visit());'
    )
    first, second, after_host = numbers(cell)
    assert min(first, after_host) > 5 * second
    moved = {row["to"]: row["bytes"] for row in cell.reports[0]["migrations"]}
    assert moved == {"device": 2 << 20, "host": 1 << 20}


def test_every_clock_of_a_program_follows(notebook):
    assert_all_show_the_copies(notebook.ok(CLOCKS))


@pytest.mark.needs_nvcc
def test_so_does_every_clock_of_a_program_built_by_nvcc(notebook, tmp_path):
    (tmp_path / "clocks.cu").write_text(CLOCKS)
    assert_all_show_the_copies(notebook.ok("!nvcc clocks.cu -o clocks && ./clocks"))


def test_with_no_card_the_times_are_the_simulators(start_notebook):
    notebook = start_notebook(env={"WARPBOOK_SIM_CARD": "none"})
    notebook.ok(SETUP)
    cell = notebook.ok('upload();\nprintf("%d\\n", cudaStreamQuery(0));\nby_events(upload);')
    assert cell.stdout == "0\n"
    assert "events time the simulator" in cell.text
    assert "card" not in cell.reports[0]


def test_copies_and_pipelines_are_near_a_real_cards(start_notebook):
    def times(text):
        return {name: float(ms) for name, ms in map(str.split, text.splitlines())}

    notebook = start_notebook(env={"WARPBOOK_SIM_CARD": "h200"})
    ours = times(notebook.ok(read_source(TESTS / "clock/transfers.cu")).stdout)
    real = times(read_source(TESTS / "clock/transfers.tsv"))
    held = [name for name in real if re.match(r"pinned|both|pipeline|prefetch", name)]
    assert {name: ours[name] for name in held} == pytest.approx(
        {name: real[name] for name in held}, rel=0.25
    )


@pytest.mark.needs_nvcc
def test_a_program_built_by_nvcc_is_held_to_the_order(notebook, tmp_path):
    (tmp_path / "early.cu").write_text(
        "#include <csignal>\n#include <cstdio>\n#include <fstream>\n"
        "__global__ void set(int *v) { v[threadIdx.x] = 7; }\n"
        "int main() {\n  sigset_t all;\n  sigfillset(&all);\n  sigprocmask(SIG_BLOCK, &all, 0);\n"
        "  int *v;\n  cudaMallocManaged(&v, 1 << 20);\n"
        "  cudaMemset(v, 0, 4);\n  set<<<1, 8>>>(v);\n  cudaStreamSynchronize(0);\n"
        '  printf("%d\\n", std::ofstream("v").write((char *)v, 1 << 20).good());\n'
        "  set<<<1, 8>>>(v);\n  return v[3] != 7;\n}\n"
    )
    cell = notebook.run("!nvcc --default-stream per-thread early.cu -o early && ./early")
    assert cell.stdout.startswith("1\n")
    assert "DataRace: the host read byte 12" in cell.text


def test_one_stall_of_the_host_is_not_taken_for_the_time(notebook):
    cell = notebook.ok(
        """__global__ void churn(float *x) {
            float &v = x[blockIdx.x * 256 + threadIdx.x];
            for (int i = 0; i < 40; i++) v = __sinf(v);
        }
        auto x = ones(1 << 20);
        int calls = 0;
        time_ms([&] { if (++calls == 2) usleep(60000); churn<<<4096, 256>>>(x); })"""
    )
    assert 0 < float(cell.result) < 30


def test_launches_from_a_kernel_take_as_long_as_on_a_card(notebook):
    cell = notebook.ok(
        "__global__ void chain(int left) { if (left) chain<<<1, 1>>>(left - 1); }\n"
        "__global__ void fan() { chain<<<1, 1, 0, cudaStreamFireAndForget>>>(0); }\n"
        'printf("%g ", time_ms([] { chain<<<1, 1>>>(16); }));\n'
        'printf("%g", time_ms([] { fan<<<32, 32>>>(); }));'
    )
    chain, fan = map(float, cell.stdout.split())
    assert chain == pytest.approx(0.16, rel=0.2)  # an H200's, from bench/timing/launches
    assert fan == pytest.approx(0.26, rel=0.6)
