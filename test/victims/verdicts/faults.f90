! Faults of Fortran programs. The argument chooses one.
module ocean
  implicit none
  interface halt
    subroutine halt_on(cell)
      integer :: cell
    end subroutine
  end interface
contains
  subroutine add(total, extra)
    real(8) :: total
    real(8), optional :: extra
    total = total + extra
  end subroutine

  subroutine advance(step)
    integer :: step
    step = step + 1
  end subroutine

  subroutine check(way, cell)
    character(*) :: way
    integer :: cell
    if (way == 'block') then
      cell = cell + 1
      call halt(cell) ! @frame block
    end if
    if (way == 'twice') then
      call halt(cell)
      call halt(cell)
    end if
    call halt(cell) ! @frame procedure
    cell = 0
  end subroutine
end module

subroutine halt_on(cell)
  integer :: cell
  if (cell > 0) call abort()
end subroutine

program drift
  use ocean
  implicit none
  character(20) :: way
  real(8), allocatable :: melt(:)
  real(8) :: total
  integer :: cell
  call get_command_argument(1, way)
  cell = command_argument_count() * 2000000000
  total = 0
  if (way == 'optional') call add(total)
  if (way == 'constant') call advance(3)
  if (way == 'index') then
    allocate(melt(100000))
    melt(cell) = melt(cell) + 1
    print *, sum(melt)
  end if
  call check(way, cell)
  print *, total
end program
