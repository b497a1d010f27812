! Fortran's scalars, strings, types and arrays. The argument chooses the fault.
module ocean
  implicit none
  type side
    integer :: width = 8
    real(8), pointer :: flux(:,:) => null()
  end type
  real(8), allocatable :: melt(:)
contains
  subroutine relax(depth, edge, name, step, is_wet, mode)
    real(8), intent(inout) :: depth(0:,:)
    type(side), intent(inout) :: edge
    character(len=*), intent(in) :: name, mode
    integer, intent(in) :: step
    logical, intent(in) :: is_wet
    if (mode == 'index') melt(step) = depth(0, 1)
    if (is_wet) edge%flux(3, 2) = len(name)
  end subroutine
end module

program tide
  use ocean
  implicit none
  real(8) :: depth(3, 2)
  type(side) :: edge
  character(len=16) :: mode
  call get_command_argument(1, mode)
  depth = 2.5
  allocate(melt(-1:10))
  call relax(depth, edge, 'north', 2000000000, .true., mode)
end program
