! Reads the world's error handler, replaces it, meets an error, and puts the first one back.
program handlers
  use mpi
  implicit none
  integer :: first, error, sent, word(1)

  call MPI_Init(error)
  call MPI_Comm_get_errhandler(MPI_COMM_WORLD, first, error)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, error)
  call MPI_Send(word, 1, MPI_INTEGER, 99, 0, MPI_COMM_WORLD, sent)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, first, error)
  print '(a, 2l2)', 'fatal, then returned:', first == MPI_ERRORS_ARE_FATAL, sent /= MPI_SUCCESS
  call MPI_Finalize(error)
end program
