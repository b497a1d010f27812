! gfortran's run-time library installs a handler that would print a second trace.
!
! @build gfortran -O0 -g $SRC -o case
! @end SIGSEGV
! @frames solve tide
! @absent Backtrace for this error
subroutine solve()
  real, pointer :: cell => null()
  cell = 0.25 ! @frame solve
end subroutine

program tide
  call solve() ! @frame tide
end program
