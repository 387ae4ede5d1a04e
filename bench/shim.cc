#include "bench/shim.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <sstream>
#include <string>
#include <vector>

struct bench_state {
    benchmark::State &library;
};

namespace {

bool any_failed = false;
bool prints_csv = false, saves_csv = false;
std::set<std::string> counter_names;

// The library marks its CSV reporter as deprecated, but still offers the format.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// The library takes the columns from the first benchmark, and aborts when a later one has another
// counter. So it is first shown a made-up run with every counter, and only the header is kept.
class CsvWithEveryColumn : public benchmark::CSVReporter {
  public:
    void ReportRuns(const std::vector<Run> &runs) override {
        if (!has_header && !runs.empty()) {
            write_header(runs.front());
        }
        CSVReporter::ReportRuns(runs);
    }

  private:
    void write_header(Run example) {
        for (const std::string &name : counter_names) {
            example.counters[name] = 0;
        }
        std::ostream &output = GetOutputStream();
        std::ostringstream text;
        SetOutputStream(&text);
        CSVReporter::ReportRuns({example});
        SetOutputStream(&output);
        output << text.str().substr(0, text.str().find('\n') + 1);
        has_header = true;
    }

    bool has_header = false;
};

#pragma GCC diagnostic pop

// As the library reads it: the last `flag` among the words, or else the variable.
std::string setting(const std::vector<char *> &words, const std::string &flag,
                    const char *variable) {
    const char *inherited = std::getenv(variable);
    std::string value = inherited != nullptr ? inherited : "";
    for (const std::string word : words) {
        if (word.compare(0, flag.size(), flag) == 0) {
            value = word.substr(flag.size());
        }
    }
    return value;
}

} // namespace

void bench_initialize(int *argc, char **argv, void (*help)(void)) {
    // The library's own half second is too long for a thousand benchmarks. A later flag wins.
    static std::string default_time = "--benchmark_min_time=0.02" CONVOY_BENCHMARK_SECONDS;
    static std::vector<char *> words(argv, argv + *argc);
    words.insert(words.begin() + 1, default_time.data());
    prints_csv = setting(words, "--benchmark_format=", "BENCHMARK_FORMAT") == "csv";
    saves_csv = setting(words, "--benchmark_out_format=", "BENCHMARK_OUT_FORMAT") == "csv" &&
                !setting(words, "--benchmark_out=", "BENCHMARK_OUT").empty();

    int count = static_cast<int>(words.size());
    benchmark::Initialize(&count, words.data(), help);
    std::copy_n(words.begin(), count, argv);
    argv[count] = nullptr;
    *argc = count;
}

void bench_add_context(const char *name, const char *value) {
    benchmark::AddCustomContext(name, value);
}

void bench_declare_counter(const char *name) {
    counter_names.insert(name);
}

void bench_register(const char *name, bench_fn *function, void *context) {
    const auto call = [function, context](benchmark::State &library) {
        bench_state state{library};
        function(&state, context);
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library's registry owns it
    benchmark::RegisterBenchmark(name, call)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

bool bench_run(void) {
    CsvWithEveryColumn printed, saved;
    const size_t matched = benchmark::RunSpecifiedBenchmarks(prints_csv ? &printed : nullptr,
                                                             saves_csv ? &saved : nullptr);
    benchmark::Shutdown();
    return matched > 0 && !any_failed;
}

bool bench_keep_running(bench_state *state) {
    return state->library.KeepRunning();
}

void bench_fail(bench_state *state, const char *reason) {
    any_failed = true;
    state->library.SkipWithError(reason);
}

void bench_report(bench_state *state, const char *name, double value) {
    state->library.counters[name] = value;
}

void bench_report_rate(bench_state *state, const char *name, double billions) {
    state->library.counters[name] =
        benchmark::Counter(billions, benchmark::Counter::kIsIterationInvariantRate);
}
