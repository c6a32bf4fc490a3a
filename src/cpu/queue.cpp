// Streams and graphs on the CPU. A graph is its tasks in the order of capture, which respects every event.
#include "base/fail.hpp"
#include "cpu/backend.hpp"
#include "cpu/worker.hpp"

namespace symra::detail {
namespace {

class CpuQueue;

/// It is given the queue that runs it, which for a graph need not be the one that captured it.
using Task = std::function<void(CpuQueue&)>;

struct alignas(128) ScratchLine {
  std::byte bytes[128];
};

std::size_t lines_per_block(const LaunchShape& shape) {
  return divide_up(shape.scratch_bytes, sizeof(ScratchLine));
}

/// What launches need besides the queue's own thread.
struct Needs {
  std::size_t helpers = 0;
  std::size_t scratch_lines = 0;

  [[nodiscard]] Needs with(const Needs& other) const {
    return {larger(helpers, other.helpers), larger(scratch_lines, other.scratch_lines)};
  }
  bool operator==(const Needs&) const = default;
};

struct Crew {
  std::vector<std::shared_ptr<Worker>> helpers;
  std::shared_ptr<ScratchLine[]> scratch;
};

struct Capture {
  std::vector<Task> tasks;
  Needs needs;
  bool open = true;
};

struct CpuRecording final : Recording {
  std::shared_ptr<const Capture> capture;
};

struct CpuMarker final : Marker {
  [[nodiscard]] bool done() const override { return !worker || worker->done(tasks); }
  void synchronize() const override {
    if (worker) worker->await(tasks);
  }

  std::shared_ptr<Worker> worker;
  std::uint64_t tasks = 0;
  std::shared_ptr<Capture> capture;
};

/// A collective with its own copy of the counts, which the caller may change once the call returns.
class QueuedCollective {
 public:
  QueuedCollective(const TeamView& team, const Work& work) : team_(team), work_(work) {
    for (const std::size_t* counts : {work.call.receive_counts, work.call.send_counts}) {
      if (counts != nullptr) counts_.insert(counts_.end(), counts, counts + team.size());
    }
  }

  void operator()(CpuQueue& /*queue*/) const {
    Work work = work_;
    if (work.call.receive_counts != nullptr) work.call.receive_counts = counts_.data();
    if (work.call.send_counts != nullptr) work.call.send_counts = counts_.data() + team_.size();
    run_cpu_lane(team_, work, {0, 0, false});
  }

 private:
  TeamView team_;
  Work work_;
  std::vector<std::size_t> counts_;
};

class CpuQueue final : public Queue {
 public:
  ~CpuQueue() override { worker_->await(worker_->submitted()); }

  [[nodiscard]] CUstream_st* native() const override { return nullptr; }
  void synchronize() override { worker_->finish(); }

  void enqueue(Monitor* monitor, const Access& access) override {
    submit([=](CpuQueue&) { perform_profiled(Block(0, 1, 0, 1, nullptr), monitor, access); });
  }

  void enqueue(const TeamView& team, const Work& work, BufferSizes /*sizes*/) override {
    submit(QueuedCollective(team, work));
  }

  void enqueue(const LaunchShape& shape, std::function<void(Block)> kernel) override {
    constexpr std::size_t kMaxScratchBytes = 16 << 20;
    if (shape.blocks > kMaxCpuBlocks || shape.scratch_bytes > kMaxScratchBytes) {
      fail(ErrorCode::limit_exceeded,
           "{} blocks with {} bytes of scratch cannot all be resident: the CPU runs up to {} blocks with {} "
           "bytes",
           shape.blocks, shape.scratch_bytes, kMaxCpuBlocks, kMaxScratchBytes);
    }
    provide({static_cast<std::size_t>(shape.blocks - 1), lines_per_block(shape) * shape.blocks});
    submit([shape, kernel = std::move(kernel)](CpuQueue& queue) { queue.run_blocks(shape, kernel); });
  }

  void enqueue(const LaunchShape& /*shape*/, const CudaKernel& /*kernel*/, void** /*arguments*/) override {
    fail(ErrorCode::invalid_argument, "a CPU stream cannot run CUDA code");
  }

  [[nodiscard]] std::unique_ptr<Marker> make_marker() const override { return std::make_unique<CpuMarker>(); }

  void record(Marker& marker) override {
    auto& point = static_cast<CpuMarker&>(marker);
    if (point.worker != worker_) point.worker = worker_;
    point.tasks = worker_->submitted();
    point.capture = capturing() ? capture_ : nullptr;
  }

  void wait(const Marker& marker) override {
    const auto& point = static_cast<const CpuMarker&>(marker);
    if (point.capture && point.capture->open) {
      capture_ = point.capture;
    } else if (!point.done()) {
      submit([worker = point.worker, tasks = point.tasks](CpuQueue&) { worker->await(tasks); });
    }
  }

  [[nodiscard]] std::uint64_t capture_id() const override {
    return capturing() ? address_of(capture_.get()) : 0;
  }
  void begin_capture() override { capture_ = std::make_shared<Capture>(); }

  std::unique_ptr<Recording> end_capture() override {
    capture_->open = false;
    auto recording = std::make_unique<CpuRecording>();
    recording->capture = std::move(capture_);
    return recording;
  }

  void replay(const Recording& recording) override {
    const std::shared_ptr<const Capture>& capture = static_cast<const CpuRecording&>(recording).capture;
    provide(capture->needs);
    submit([capture](CpuQueue& queue) {
      for (const Task& task : capture->tasks) task(queue);
    });
  }

 private:
  [[nodiscard]] bool capturing() const { return capture_ && capture_->open; }

  template <class Body>
  void submit(Body body) {
    if (capturing()) {
      capture_->tasks.emplace_back(std::move(body));
    } else {
      worker_->submit([this, body = std::move(body)] { body(*this); });
    }
  }

  /// On the caller's thread, where a shortage can be thrown.
  void provide(const Needs& needs) {
    if (capturing()) capture_->needs = capture_->needs.with(needs);
    const Needs all = provided_.with(needs);
    if (all == provided_) return;
    while (next_crew_.helpers.size() < all.helpers) {
      auto helper = std::make_shared<Worker>();
      helper->start();
      next_crew_.helpers.push_back(std::move(helper));
    }
    if (all.scratch_lines > provided_.scratch_lines) {
      auto* lines = new (std::nothrow) ScratchLine[all.scratch_lines];
      if (lines == nullptr)
        fail(ErrorCode::out_of_memory, "cannot allocate {} bytes of scratch",
             all.scratch_lines * sizeof(ScratchLine));
      next_crew_.scratch.reset(lines);
    }
    worker_->submit([this, crew = next_crew_] { crew_ = crew; });
    provided_ = all;
  }

  /// Block 0 runs on the thread that runs the stream's work, and each other block on a thread that is kept
  /// for it.
  void run_blocks(const LaunchShape& shape, const std::function<void(Block)>& kernel) const {
    const auto run = [&](int index) {
      kernel(Block(0, 1, index, shape.blocks, crew_.scratch.get() + (index * lines_per_block(shape))));
    };
    for (int index = 1; index < shape.blocks; ++index)
      crew_.helpers[index - 1]->submit([&run, index] { run(index); });
    run(0);
    for (int index = 1; index < shape.blocks; ++index)
      crew_.helpers[index - 1]->await(crew_.helpers[index - 1]->submitted());
  }

  std::shared_ptr<Worker> worker_ = std::make_shared<Worker>();
  std::shared_ptr<Capture> capture_;
  Needs provided_;
  Crew next_crew_;  ///< The caller's copy.
  Crew crew_;       ///< The worker's.
};

}  // namespace

std::unique_ptr<Queue> make_cpu_queue() { return std::make_unique<CpuQueue>(); }

}  // namespace symra::detail
