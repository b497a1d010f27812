! Rank 2 skips one of several sums that all go through one subroutine.
program skipped_sum
  use mpi
  implicit none
  integer :: rank, ierr
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  if (rank /= 2) call add_up() ! @frame skipped_sum
  call add_up()
  call MPI_Finalize(ierr)
end program

subroutine add_up()
  use mpi
  implicit none
  integer :: total, ierr
  total = 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)
end subroutine
