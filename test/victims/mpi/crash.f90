! The rank named by the argument faults in a module procedure while the others wait for it.
module halo
  implicit none
  real, pointer :: cell => null()
contains
  subroutine store_halo()
    cell = 0.25 ! @frame store_halo
  end subroutine
end module

program tide
  use mpi
  use halo
  implicit none
  integer :: rank, victim, error
  character(len=16) :: argument

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call get_command_argument(1, argument)
  read (argument, *) victim
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (rank == victim) call store_halo() ! @frame main
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
