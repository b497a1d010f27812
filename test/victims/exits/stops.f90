! Rank 1 ends in the way that the argument names, while the others wait for it.
program stops
  use mpi
  implicit none
  integer :: rank, ierr
  real, allocatable :: cells(:)
  character(16) :: way

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call get_command_argument(1, way)
  if (rank == 1 .and. way == 'open') open(10, file='restart.dat', status='old') ! @frame open
  if (rank == 1 .and. way == 'allocate') then
    open(10, file='optional.dat', status='old', iostat=ierr)
    allocate(cells(1))
    allocate(cells(2)) ! @frame allocate
  end if
  if (rank == 1 .and. way == 'error_stop') error stop 'CFL violated' ! @frame error_stop
  if (rank == 1 .and. way == 'stop') then
    print *, 'density below zero'
    stop ! @frame stop
  end if
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
  call MPI_Finalize(ierr)
  stop
end program
