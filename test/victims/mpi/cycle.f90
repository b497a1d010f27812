! Ranks 1 and 2 each wait for the other. BINDING is 1 for mpif.h, 2 for mpi and 3 for mpi_f08.
program cycle
#if BINDING == 2
  use mpi
#elif BINDING == 3
  use mpi_f08
#endif
  implicit none
#if BINDING == 1
  include 'mpif.h'
#endif
  integer :: rank, word, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (rank == 1 .or. rank == 2) then
    call MPI_Recv(word, 1, MPI_INTEGER, 3 - rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! @frame cycle
  end if
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
