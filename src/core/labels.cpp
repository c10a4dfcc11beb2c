// How labels grow, and their saved form.
#include "everypair/core/labels.hpp"

#include <algorithm>

#include "everypair/core/error.hpp"

namespace everypair::detail {
namespace {

template <class List>
void reserve_in_huge_pages(List& list, std::size_t more) {
  if (list.capacity() - list.size() >= more) return;
  List grown;
  grown.reserve(2 * list.size() + more);
  advise_huge_pages(grown.data(), grown.capacity() * sizeof list[0]);
  grown.insert(grown.end(), list.begin(), list.end());
  list = std::move(grown);
}

}  // namespace

void Labels::make_room(std::size_t bytes) {
  reserve_in_huge_pages(text_, bytes);
  reserve_in_huge_pages(ends_, 1);
}

Labels::Labels(const State& saved) : text_(text(saved, "text")) {
  const auto ends = entry(saved, "ends").as<std::int64_t>();
  ends_.assign(ends.begin(), ends.end());
  if (empty()) return;
  if (ends_.front() < 0 || ends_.back() != std::ssize(text_) || !std::is_sorted(ends_.begin(), ends_.end())) {
    throw Error("the saved ids are damaged");
  }
}

State Labels::save() const {
  return {{"text", Array::borrow(reinterpret_cast<const std::uint8_t*>(text_.data()), std::ssize(text_))},
          {"ends", Array::borrow(ends_.data(), size())}};
}

}  // namespace everypair::detail
