// Collects what kernels have logged. profile_report.cpp formats it.
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "runtime/instance_state.hpp"

namespace symra::detail {
namespace {

std::string region_name(const ProfileEntry& entry) {
  const std::string_view stored(entry.name, ProfileEntry::kNameBytes);
  return entry.name[0] != 0 ? std::string(stored.substr(0, stored.find('\0'))) : std::to_string(entry.number);
}

class LogProfiler final : public Profiler {
 public:
  explicit LogProfiler(std::shared_ptr<TeamState> world)
      : world_(std::move(world)), context_(world_->context()) {}

  void start() override {
    in_call(context_.pe(), "start", [&] {
      if (log_ == nullptr) {
        log_ = static_cast<ProfileLog*>(context_.keep(context_.backend().allocate(sizeof(ProfileLog))));
        reset();
      }
      point_kernels_at(log_);
    });
  }

  void stop() override { point_kernels_at(nullptr); }

  void reset() override {
    if (log_ != nullptr) context_.backend().zero(log_, offsetof(ProfileLog, events));
  }

  [[nodiscard]] std::vector<RegionTotal> totals() const override {
    std::map<std::pair<std::string, int>, RegionTotal> sorted;
    for (const ProfileEntry& entry : read_entries()) {
      if (entry.key == 0) continue;
      // Names that differ only past the stored length are one region.
      RegionTotal& total = sorted[{region_name(entry), entry.block}];
      total = {region_name(entry), entry.block, total.count + entry.count,
               total.nanoseconds + entry.nanoseconds};
    }
    std::vector<RegionTotal> totals;
    totals.reserve(sorted.size());
    for (auto& [key, total] : sorted) totals.push_back(std::move(total));
    return totals;
  }

  void write_trace(const std::string& path) const override {
    in_call(context_.pe(), "write_trace", [&] {
      world_->open(Operation::write_trace);
      const std::uint64_t host_offset = offset_to_first_host();
      std::string events;
      std::ofstream file;
      world_->agree(Operation::write_trace, [&] {
        events = trace_events(host_offset);
        if (context_.pe() != 0) return;
        file.open(path);
        if (!file) fail_errno(fmt::format("write \"{}\"", path));
        file << R"({"displayTimeUnit":"ns","traceEvents":[)";
      });
      // One PE's events at a time, so that no PE holds them all.
      const std::vector<std::size_t> lengths = world_->gather(Operation::write_trace, events.size());
      for (int pe = 0; pe < world_->size(); ++pe) {
        std::string theirs = pe == world_->rank() ? events : std::string(lengths[pe], ' ');
        const Call call{.operation = Operation::broadcast,
                        .root = pe,
                        .count = theirs.size(),
                        .output = theirs.data(),
                        .input = theirs.data()};
        world_->run_on_host(plan_work(world_->host_view(), call, Digest::of(Operation::write_trace)));
        if (file.is_open()) file << (pe == 0 ? "\n" : ",\n") << theirs;
      }
      world_->agree(Operation::write_trace, [&] {
        if (file.is_open() && !(file << "\n]}\n" << std::flush))
          fail_errno(fmt::format("write \"{}\"", path));
      });
    });
  }

 private:
  template <class T>
  std::vector<T> read(const T* source, std::size_t count) const {
    std::vector<T> values(count);
    context_.backend().copy(values.data(), source, count * sizeof(T));
    return values;
  }

  void warn(const std::string& text) const {
    log(context_.settings().log_level, LogLevel::warning, fmt::format("PE {}: {}", context_.pe(), text));
  }

  [[nodiscard]] std::vector<ProfileEntry> read_entries() const {
    if (log_ == nullptr) return {};
    if (const std::uint64_t lost = read(&log_->unrecorded, 1).front()) {
      warn(fmt::format("the profile lacks {} passes: it holds up to {} pairs of region and block", lost,
                       ProfileLog::kEntries));
    }
    return read(log_->entries, ProfileLog::kEntries);
  }

  void point_kernels_at(ProfileLog* log) {
    const WordUpdate update{WordAction::store, sizeof(void*),
                            static_cast<void*>(&context_.monitor()->profile), address_of(log)};
    context_.backend().perform(nullptr, {.update = update}, Completion::blocking);
  }

  /// What to add to the kernels' clock to get the host's, from the tightest of several readings.
  [[nodiscard]] std::uint64_t clock_offset() const {
    std::uint64_t tightest = UINT64_MAX;
    std::uint64_t offset = 0;
    for (int attempt = 0; attempt < 8 && context_.gpu() != nullptr; ++attempt) {
      const std::uint64_t before = host_clock_ns();
      const std::uint64_t reading =
          context_.backend().perform(nullptr, {.kind = Access::Kind::read_clock}, Completion::blocking);
      const std::uint64_t span = host_clock_ns() - before;
      if (span < tightest) offset = before + (span / 2) - reading;
      tightest = smaller(tightest, span);
    }
    return offset;
  }

  /// What to add to this host's clock to get PE 0's, as far as their calendars agree. Collective.
  [[nodiscard]] std::uint64_t offset_to_first_host() const {
    const std::chrono::nanoseconds calendar = std::chrono::system_clock::now().time_since_epoch();
    const auto leads =
        world_->gather<std::uint64_t>(Operation::write_trace, calendar.count() - host_clock_ns());
    return leads[context_.hosts().host_of(context_.pe())] - leads.front();
  }

  /// This PE's part of the trace: JSON objects separated by commas. A PE is a process, and a block a thread.
  [[nodiscard]] std::string trace_events(std::uint64_t host_offset) const {
    using Json = nlohmann::json;
    const int pe = context_.pe();
    std::string text = Json{{"ph", "M"},
                            {"name", "process_name"},
                            {"pid", pe},
                            {"args", {{"name", fmt::format("PE {}", pe)}}}}
                           .dump();
    if (log_ == nullptr) return text;
    const std::uint64_t passes = read(&log_->event_count, 1).front();
    if (passes > ProfileLog::kEvents)
      warn(fmt::format("the trace holds the first {} of {} passes", ProfileLog::kEvents, passes));
    const std::vector<ProfileEvent> events = read(log_->events, smaller(passes, ProfileLog::kEvents));
    const std::vector<ProfileEntry> entries = read_entries();
    const std::uint64_t offset = clock_offset() + host_offset;
    for (const ProfileEvent& event : events) {
      const ProfileEntry& entry = entries[event.entry % entries.size()];
      const Json slice{{"ph", "X"},
                       {"name", region_name(entry)},
                       {"pid", pe},
                       {"tid", entry.block},
                       {"ts", static_cast<double>(event.start_ns + offset) / 1000},
                       {"dur", static_cast<double>(event.nanoseconds) / 1000}};
      text += ",\n" + slice.dump(-1, ' ', false, Json::error_handler_t::replace);
    }
    return text;
  }

  std::shared_ptr<TeamState> world_;
  Context& context_;
  ProfileLog* log_ = nullptr;  ///< In the kernels' memory.
};

}  // namespace

std::unique_ptr<Profiler> make_profiler(std::shared_ptr<TeamState> world) {
  return std::make_unique<LogProfiler>(std::move(world));
}

}  // namespace symra::detail
