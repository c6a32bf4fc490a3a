#include <mpi.h>

#include "harness/messages.hpp"

namespace {

struct SendReceive {
  int peer;
  std::vector<std::uint64_t> words;

  std::uint64_t* inbox() { return words.data(); }
  void send(const std::uint64_t* source, int count) const {
    MPI_Send(source, count, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD);
  }
  void receive(int count) {
    MPI_Recv(inbox(), count, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
};

}  // namespace

int main(int argc, char** argv) {
  using namespace symra::bench;
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Harness harness(argc, argv, rank, 2);
  SendReceive library{1 - rank, std::vector<std::uint64_t>(longest_message(harness))};
  time_messages(harness, library);
  MPI_Finalize();
}
