// The module everypair._core: hands a call to the worker, and its answer to Python. It never waits for long; Python
// does.
#include <nanobind/nanobind.h>

#include "everypair/core/fail.hpp"
#include "everypair/front/build_info.hpp"
#include "everypair/front/memory.hpp"
#include "everypair/io/input_watch.hpp"
#include "everypair/io/read/signatures.hpp"
#include "everypair/python/backend.hpp"
#include "everypair/python/dlpack.hpp"
#include "everypair/python/keywords.hpp"

namespace everypair::detail {
namespace {

// Files may hold any bytes.
nb::object to_python(std::string_view text) {
  PyObject* const decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace");
  if (decoded == nullptr) nb::raise_python_error();
  return nb::steal(decoded);
}

template <class Texts>
nb::list list_of(const Texts& texts) {
  nb::list list;
  for (std::int64_t n = 0; n < std::ssize(texts); ++n) list.append(to_python(texts[n]));
  return list;
}

nb::capsule capsule_of(const HeldBits& bits) {
  return {new HeldBits(bits), kHeldBitsName, [](void* held) noexcept {
            if (may_use_device()) delete static_cast<HeldBits*>(held);
          }};
}

int lend_bytes(PyObject* array, Py_buffer* buffer, int flags) {
  const std::span<std::byte> bytes = nb::inst_ptr<Array>(array)->bytes();
  return PyBuffer_FillInfo(buffer, array, bytes.data(), std::ssize(bytes), 0, flags);
}

nb::handle numpy_frombuffer;
nb::handle make_device_array;  // from _gpu.py

// Shares the values, as NumPy's array or a DeviceArray: `width` of them a row, or flat.
nb::object to_array(const Array& values, std::int64_t width) {
  constexpr std::array kCodes{"u1", "u2", "u4", "u8", "i4", "i8", "f4", "f8"};  // in the order of Type
  const nb::object memory = nb::cast(values, nb::rv_policy::copy);
  const char* const code = kCodes.at(static_cast<std::size_t>(values.type()));
  if (values.place() == Place::device) {
    const nb::tuple shape = width > 0 ? nb::make_tuple(values.size() / width, width) : nb::make_tuple(values.size());
    return make_device_array(memory, code, shape);
  }
  const nb::object flat = numpy_frombuffer(memory, code);
  return width > 0 ? flat.attr("reshape")(-1, width) : flat;
}

nb::dict to_python(const Answer& answer) {
  constexpr std::array kLayouts{"records", "rows", "neighbours", "matrix", "condensed"};
  const Shape& shape = answer.result.shape;
  const bool has_width = shape.layout == Layout::neighbours || shape.layout == Layout::matrix;
  nb::dict columns;
  for (std::size_t k = 0; k < shape.fields.size() && !answer.presentation.totals_only; ++k) {
    columns[to_python(shape.fields[k].name)] = to_array(answer.result.columns[k], has_width ? shape.width : 0);
  }
  nb::dict told;
  told["columns"] = columns;
  told["layout"] = kLayouts.at(static_cast<std::size_t>(shape.layout));
  if (answer.result.totals.size() > 0) {
    nb::dict totals;
    for (std::size_t k = 0; k < shape.totals.size(); ++k)
      totals[to_python(shape.totals[k])] = answer.result.totals.as<const double>()[k];
    told["totals"] = totals;
  }
  const Presentation& shown = answer.presentation;
  if (!shown.ids.empty()) told["ids"] = list_of(shown.ids);
  if (!shown.query_ids.empty()) told["query_ids"] = list_of(shown.query_ids);
  if (!shown.words.empty()) told["words"] = nb::dict();
  for (const auto& [name, words] : shown.words) told["words"][to_python(name)] = list_of(words);
  if (!answer.header.empty()) told["header"] = list_of(answer.header);
  if (!answer.best_rows.empty()) told["best_rows"] = nb::dict();
  for (const auto& [column, bytes] : answer.best_rows)
    told["best_rows"][nb::int_(column)] = nb::cast(bytes, nb::rv_policy::copy);
  for (const auto& [name, count] : answer.counts) told[to_python("n_" + name)] = count;
  if (answer.bits.vectors || answer.bits.prepared) told["bits"] = capsule_of(answer.bits);
  return told;
}

// A changed input is the likely cause of whatever else went wrong.
void work_on_steady_files(const Work& work, Session& session) {
  try {
    work(session);
  } catch (const Error&) {
    InputWatch::check_all();
    throw;
  }
  InputWatch::check_all();
}

// Calls that their callers gave up on, with the keywords whose arrays they may still read. Never freed.
auto& abandoned_calls() {
  static auto* const calls = new std::vector<std::pair<std::shared_ptr<QueuedCall>, nb::dict>>;
  return *calls;
}

class PythonCall {
 public:
  PythonCall(const std::string& function, nb::dict given, const char* headers) : given_(std::move(given)) {
    constexpr int kMostThreads = 4096;
    Keywords keywords(given_);
    SessionOptions options{.threads = keywords.integer("threads", 1, kMostThreads), .headers = headers};
    if (function != "prepare") {
      options.comm = keywords.integer("comm", std::numeric_limits<int>::min(), std::numeric_limits<int>::max());
      options.checkpoint = keywords.text("checkpoint").value_or("");
      options.checkpoint_every = keywords.number("checkpoint_every");
      if (const auto size = keywords.decimal("memory")) options.memory = parse_size(*size, "--memory");
    }
    options.own_rows = (function == "knn" || function == "within") && keywords.flag("own_rows");
    Work work = function == "sum"    ? sum_work(keywords)
                : function == "eval" ? eval_work(keywords)
                : function == "top"  ? top_work(keywords)
                                     : search_work(function, keywords);
    keywords.refuse_rest(function);
    options.on_device = keywords.has_input_on_device();
    claim_callers_device();
    queued_ = std::make_shared<QueuedCall>(
        [work = std::move(work), options = std::move(options), answer = answer_](QueuedCall& queued) {
          Session session(queued, options, *answer);
          work_on_steady_files(work, session);
        });
    free_finished_calls();
    submit(queued_);
  }

  PythonCall(const PythonCall&) = delete;
  PythonCall& operator=(const PythonCall&) = delete;

  ~PythonCall() {
    if (queued_->is_done()) return;
    queued_->ask_to_stop();
    abandoned_calls().emplace_back(queued_, given_);
  }

  QueuedCall& queued() const { return *queued_; }
  nb::list warnings() const { return list_of(finished().warnings); }

  nb::dict answer() const {
    const Answer& answer = finished();
    if (const std::optional<Error>& error = queued_->error()) throw Error(*error);
    return to_python(answer);
  }

 private:
  // Freeing an array may run any Python code, and so another call.
  static void free_finished_calls() {
    for (auto& call : std::exchange(abandoned_calls(), {})) {
      if (!call.first->is_done()) abandoned_calls().push_back(std::move(call));
    }
  }

  const Answer& finished() const {
    if (!queued_->is_done()) throw std::logic_error("the call is still running");
    return *answer_;
  }

  nb::dict given_;
  std::shared_ptr<Answer> answer_ = std::make_shared<Answer>();
  std::shared_ptr<QueuedCall> queued_;
};

void raise_refusal(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetObject(static_cast<PyObject*>(type), to_python(error.what()).ptr());
  }
}

void define_module(nb::module_& module) {
  nb::set_leak_warnings(false);  // a daemon thread's call outlives the interpreter
  Py_AtExit([] {
    pause_worker();
    end_backend();
  });
  // Not pthread_atfork: LLVM's OpenMP may take its own locks there first, and the worker then never pauses.
  const nb::object before = nb::cpp_function(pause_worker, nb::call_guard<nb::gil_scoped_release>());
  nb::module_::import_("os").attr("register_at_fork")(nb::arg("before") = before,
                                                      nb::arg("after_in_parent") = nb::cpp_function(resume_worker),
                                                      nb::arg("after_in_child") = nb::cpp_function(forget_worker));
  PyObject* const refusal = PyErr_NewException("everypair._core.Refusal", nullptr, nullptr);
  module.attr("Refusal") = nb::handle(refusal);
  nb::register_exception_translator(raise_refusal, refusal);
  module.attr("version") = kVersion;
  numpy_frombuffer = nb::object(nb::module_::import_("numpy").attr("frombuffer")).release();

  static const PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(lend_bytes)}, {0, nullptr}};
  nb::class_<Array>(module, "Memory", nb::type_slots(slots)).def("address", [](const Array& memory) {
    return reinterpret_cast<std::uintptr_t>(memory.data());
  });
  define_dlpack(module);
  module.def("set_device_array_maker", [](nb::object maker) { make_device_array = maker.release(); });

  module.def("explain_foreign_format",
             [](const nb::bytes& path) { return to_python(explain_foreign_format(path.c_str())); });
  nb::class_<PythonCall>(module, "Call")
      .def(nb::init<const char*, nb::dict, const char*>())
      .def("wait_briefly", [](const PythonCall& call) { return call.queued().wait_briefly(); })
      .def("fileno", [](const PythonCall& call) { return call.queued().descriptor(); })
      .def("share_done", [](const PythonCall& call) { return call.queued().share_done(); })
      .def("stop", [](const PythonCall& call) { call.queued().ask_to_stop(); })
      .def("warnings", &PythonCall::warnings)
      .def("answer", &PythonCall::answer);
}

}  // namespace
}  // namespace everypair::detail

NB_MODULE(_core, module) { everypair::detail::define_module(module); }  // NOLINT(performance-unnecessary-value-param)
