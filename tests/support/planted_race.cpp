// Shows whether the thread sanitizer works: it must find a race given any argument, and none without.
int main(int argc, char** /*argv*/) {
  int counts[2] = {};
#pragma omp parallel for num_threads(2)
  for (int k = 0; k < 2; ++k) ++counts[argc > 1 ? 0 : k];
  return counts[0] + counts[1] == 2 ? 0 : 1;
}
