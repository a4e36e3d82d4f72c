"""How kernels and functions meet the outside: arguments, results, calls, hardware inputs and LDS."""
