#include <mpi.h>

#include "harness/collectives.hpp"

namespace {

using namespace symra::bench;

struct Mpi {
  MPI_Datatype type;
  MPI_Op op;
  bool in_place;
  bool is_root;

  const void* source(const void* input) const { return in_place ? MPI_IN_PLACE : input; }

  static void barrier() { MPI_Barrier(MPI_COMM_WORLD); }
  void allreduce(void* output, const void* input, int count) const {
    MPI_Allreduce(source(input), output, count, type, op, MPI_COMM_WORLD);
  }
  void reduce(void* output, const void* input, int count) const {
    MPI_Reduce(is_root ? source(input) : input, is_root ? output : nullptr, count, type, op, 0,
               MPI_COMM_WORLD);
  }
  void reduce_scatter(void* output, const void* input, int count) const {
    MPI_Reduce_scatter_block(source(input), output, count, type, op, MPI_COMM_WORLD);
  }
  void all_gather(void* output, const void* input, int count) const {
    MPI_Allgather(source(input), count, type, output, count, type, MPI_COMM_WORLD);
  }
  void all_to_all(void* output, const void* input, int count) const {
    MPI_Alltoall(source(input), count, type, output, count, type, MPI_COMM_WORLD);
  }
  void broadcast(void* data, int count) const { MPI_Bcast(data, count, type, 0, MPI_COMM_WORLD); }
};

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  Harness harness(argc, argv, rank, size);
  const OrdinaryBuffer output = allocate_ordinary(buffer_bytes(harness));
  const OrdinaryBuffer input = allocate_ordinary(buffer_bytes(harness));
  time_every_form(harness, output.get(), input.get(), [&](const Form& form) {
    return Mpi{form.i64 ? MPI_INT64_T : MPI_FLOAT, form.max ? MPI_MAX : MPI_SUM, form.in_place, rank == 0};
  });
  MPI_Finalize();
}
