// The pull of all bodies on each. A body is x, y, z and its mass. All work-items read the same one, by a scalar load.
kernel void nbody(global const float4 *restrict bodies, global float4 *restrict pulls, uint n, float softening) {
  float4 self = bodies[get_global_id(0)];
  float3 pull = 0;
  for (uint i = 0; i < n; i++) {
    float4 other = bodies[i];
    float3 distance = other.xyz - self.xyz;
    float inverse = rsqrt(dot(distance, distance) + softening);
    pull += distance * (other.w * inverse * inverse * inverse);
  }
  pulls[get_global_id(0)] = (float4)(pull, 0);
}
