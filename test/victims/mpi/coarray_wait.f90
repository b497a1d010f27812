! Image 3 waits for an event that nobody posts. OpenCoarrays then spins on a window.
program waiter
  use iso_fortran_env
  type(event_type) :: ready[*]

  if (this_image() == 3) event wait(ready)
  sync all
end program
