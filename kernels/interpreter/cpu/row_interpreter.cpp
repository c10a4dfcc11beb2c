// Interprets a formula of one row, with the machine's ports right on the strip's inputs and outputs.
#include <algorithm>

#include "everypair/kernels/interpreter/cpu/interpreters.hpp"
#include "everypair/kernels/interpreter/cpu/machine.hpp"

namespace everypair::detail {
namespace {

template <class Real>
void interpret_strip(const void* functor, const RowStrip& strip) {
  using T = Lanes<Real>;
  constexpr int kLine = VectorBlock<Real>::kLine;
  const Bytecode& code = Bytecode::of_functor(functor);
  const int inputs = code.first_ports;
  const int ports = code.plain.ports;
  const auto column = [&](int port) {
    return static_cast<Real*>(port < inputs ? const_cast<void*>(strip.inputs[port]) : strip.outputs[port - inputs]);
  };

  thread_local Machine<Real> of_thread;
  Machine<Real>& machine = of_thread;
  machine.load(code.plain);
  int row = 0;
  while (strip.count - row >= kLine) {
    const int lines = std::min((strip.count - row) / kLine, kBlockLines);
    for (int port = 0; port < ports; ++port) machine[port] = {column(port) + row};
    machine.run(lines);
    row += lines * kLine;
  }
  if (row == strip.count) return;

  // The arrays end within the last line, so that is copied.
  const int vectors = (strip.count - row + T::kCount - 1) / T::kCount;
  std::vector<T> line(ports * kLineVectors);
  for (int port = 0; port < ports; ++port) machine[port] = VectorBlock<Real>::of(&line[port * kLineVectors]);
  for (int port = 0; port < inputs; ++port) std::copy_n(column(port) + row, vectors * T::kCount, machine[port].first);
  machine.run(1);
  for (int port = inputs; port < ports; ++port)
    std::copy_n(machine[port].first, vectors * T::kCount, column(port) + row);
}

}  // namespace

RowKernel row_interpreter(const Bytecode& code) {
  return {.inputs = code.first_ports,
          .outputs = code.other_ports(),
          .single = code.single,
          .strip = code.single ? interpret_strip<float> : interpret_strip<double>};
}

}  // namespace everypair::detail
