# ctest reads this once it has discovered the GoogleTest cases. It runs several at a time, except these.
set_tests_properties(
  Litter.KillingAJobAtAnyPointLeavesNone  # watches all of /dev/shm
  Waiting.EightPesOnOneCoreGetThroughTheirBarriers  # needs the core to itself
  PROPERTIES RUN_SERIAL ON)
