! A null pointer write in a module procedure. By default gfortran installs a
! handler that prints its own trace; -fno-backtrace leaves the job to the library.
!
! @build gfortran -O0 -g -fno-backtrace $SRC -o case
! @end SIGSEGV
! @frames relax sweep heat
! @name relax stencil::relax
! @name sweep stencil::sweep
module stencil
  implicit none
  real, pointer :: cell => null()
contains
  subroutine relax()
    cell = 0.25 ! @frame relax
  end subroutine

  subroutine sweep()
    call relax() ! @frame sweep
  end subroutine
end module

program heat
  use stencil
  call sweep() ! @frame heat
end program
