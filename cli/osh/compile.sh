#!/usr/bin/env bash
# Compiles and links OpenSHMEM and ACLSHMEM programs. It takes the compiler's options, and these:
#
#   --showme          print the command instead of running it
#   --showme:compile  print the options that compiling needs
#   --showme:link     print the options that linking needs
#
# SHMEM_CC and SHMEM_CXX choose the compilers.
set -eu
export PATH  # The compiler needs one to find the linker, and the shell has a default.

bin=$(dirname "$(readlink -f "$0")")
include=$(readlink -m "$bin/@to_include@")
lib=$(readlink -m "$bin/@to_lib@")
read -ra compiler <<<"@compiler@"
compile_options=("-I$include/symra/shmem" "-I$include" -pthread)
link_options=("-L$lib" "-Wl,-rpath,$lib" -lsymra-shmem -lsymra -lm -pthread)

arguments=() action=(exec) links=true has_input=false
for argument; do
  case $argument in
    --showme:compile | -showme:compile) exec echo "${compile_options[@]}" ;;
    --showme:link | -showme:link) exec echo "${link_options[@]}" ;;
    --showme | -showme | -show)
      action=(echo) has_input=true
      continue
      ;;
    -c | -S | -E | -M | -MM | -fsyntax-only) links=false ;;
    - | [!-]* | -l*) has_input=true ;;
  esac
  arguments+=("$argument")
done
[[ $links == true && $has_input == true ]] || link_options=()

"${action[@]}" "${compiler[@]}" "${compile_options[@]}" "${arguments[@]}" "${link_options[@]}"
