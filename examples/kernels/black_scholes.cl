// The prices of European call and put options, in double precision.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

static double normal(double x) { return 0.5 * erfc(-x * M_SQRT1_2); }

kernel void black_scholes(global const double *spots, global const double *strikes, global const double *years,
                          global double *calls, global double *puts, double rate, double volatility) {
  size_t i = get_global_id(0);
  double spot = spots[i], strike = strikes[i], time = years[i];
  double spread = volatility * sqrt(time);
  double d1 = (log(spot / strike) + (rate + 0.5 * volatility * volatility) * time) / spread;
  double discounted = strike * exp(-rate * time);
  double call = spot * normal(d1) - discounted * normal(d1 - spread);
  calls[i] = call;
  puts[i] = call - spot + discounted;
}
