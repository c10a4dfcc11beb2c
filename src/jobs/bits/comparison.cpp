// Sizes and limits of a comparison.
#include "everypair/jobs/bits/comparison.hpp"

#include <algorithm>
#include <charconv>

#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

// One digit before the point and those after it, with no zeros at the end.
std::string decimal_digits(std::string_view decimal) {
  const auto refuse_decimal = [&] { refuse("the minimum similarity must be a number from 0 to 1, not '{}'", decimal); };
  const auto without_plus = [](std::string_view text) { return text.substr(text.starts_with('+') ? 1 : 0); };
  std::string digits(without_plus(decimal));
  int exponent = 0;
  if (const std::size_t mark = digits.find_first_of("eE"); mark != std::string::npos) {
    const std::string_view typed = without_plus(std::string_view(digits).substr(mark + 1));
    const auto [end, problem] = std::from_chars(typed.data(), typed.data() + typed.size(), exponent);
    if (problem != std::errc() || end != typed.data() + typed.size()) refuse_decimal();
    digits.resize(mark);
  }
  const std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) refuse_decimal();

  const std::size_t first = digits.find_first_not_of('0');
  if (first == std::string::npos) return "0";
  digits = digits.substr(first, digits.find_last_not_of('0') + 1 - first);
  const std::int64_t zeros = 1 + static_cast<std::int64_t>(first) - static_cast<std::int64_t>(point) - exponent;
  if (zeros < 0 || (zeros == 0 && digits != "1")) refuse_decimal();
  // No width tells apart numbers that are smaller still.
  return std::string(std::min<std::int64_t>(zeros, 20), '0') + digits;
}

bool reaches(Fraction fraction, const std::string& digits) {
  for (const char typed : digits) {
    const auto digit = static_cast<char>('0' + fraction.numerator / fraction.denominator);
    if (digit != typed) return digit > typed;
    fraction.numerator = fraction.numerator % fraction.denominator * 10;
  }
  return true;
}

BitSide describe_side(const BitSet& set, const char* name) {
  if (set.bits.rows == 0) refuse("there are no rows in the {}", name);
  if (set.bits.rows > kMostBitRows) refuse("{} rows are too many: the limit is {}", set.bits.rows, kMostBitRows);
  return {set.bits.rows,
          {nullptr, set.bits.words_per_row()},
          {nullptr, set.known.words_per_row()},
          {nullptr, set.known_elsewhere.words_per_row()}};
}

void check_widths(const Comparison& comparison) {
  const BitSet& input = comparison.input;
  const BitSet& rows = comparison.rows();
  if (rows.bits.width != input.bits.width || rows.sites != input.sites) {
    refuse("the queries have {} bits, but the input has {}", rows.bits.width, input.bits.width);
  }
  if ((input.sites > 0) != (comparison.metric == Metric::snp)) {
    refuse("the snp metric is for aligned sequences, and the others are for bit vectors");
  }
  if (comparison.width() < 1) refuse("the rows have no bits");
  const std::int64_t widest = std::max(input.bits.width, input.sites);
  if (widest > kMostBitWidth) refuse("a width of {} is too large: the limit is {}", widest, kMostBitWidth);
}

void set_limit(const Comparison& comparison, BitPairs& pairs) {
  if (comparison.metric == Metric::tanimoto) {
    if (comparison.max_distance) refuse("tanimoto gives a similarity, so its limit is a minimum similarity");
    const Fraction least = least_fraction(comparison.min_similarity.value_or("0"), pairs.width);
    pairs.min_similarity = least;
    pairs.max_score = pairs.scale.score(
        {static_cast<std::uint32_t>(least.denominator - least.numerator), static_cast<std::uint32_t>(least.numerator)});
  } else {
    if (comparison.min_similarity) refuse("this metric gives a distance, so its limit is a maximum distance");
    if (comparison.max_distance.value_or(0) < 0) refuse("the maximum distance must be at least 0");
    pairs.max_score = std::min(comparison.max_distance.value_or(kMostBitWidth), comparison.reach());
  }
  if (comparison.min_sites > 0 && comparison.metric != Metric::snp) refuse("only sequences have sites to count");
  pairs.min_sites = std::max<std::int64_t>(comparison.min_sites - comparison.input.always_known, 0);
}

}  // namespace

std::int64_t Comparison::pairs() const {
  return queries ? queries->bits.rows * input.bits.rows : input.bits.rows * (input.bits.rows - 1) / 2;
}

Type narrowest_unsigned(std::int64_t most) {
  if (most <= 0xffff) return most <= 0xff ? Type::u8 : Type::u16;
  return Type::u32;
}

Fraction least_fraction(std::string_view decimal, std::int64_t width) {
  const std::string digits = decimal_digits(decimal);
  Fraction below{0, 1};
  if (reaches(below, digits)) return below;
  // Down the Stern-Brocot tree: no fraction between two neighbours has a shorter denominator than their mediant.
  Fraction above{1, 1};
  while (below.denominator + above.denominator <= static_cast<std::uint64_t>(width)) {
    const Fraction mediant{below.numerator + above.numerator, below.denominator + above.denominator};
    (reaches(mediant, digits) ? above : below) = mediant;
  }
  return above;
}

BitPairs describe_pairs(const Comparison& comparison) {
  BitPairs pairs;
  pairs.input = describe_side(comparison.input, "input");
  pairs.queries = describe_side(comparison.rows(), "queries");
  check_widths(comparison);
  pairs.metric = comparison.metric;
  pairs.width = comparison.input.bits.width;
  pairs.one_set = !comparison.queries;
  pairs.scale = ScoreScale(pairs.metric, pairs.width);
  if (const std::int64_t most = std::int64_t{1} << pairs.scale.row_bits(); pairs.input.rows > most) {
    refuse("at {} bits, tanimoto takes up to {} rows, not {}", pairs.width, most, pairs.input.rows);
  }
  set_limit(comparison, pairs);
  return pairs;
}

void need_limit(const Comparison& comparison) {
  if (!comparison.max_distance && !comparison.min_similarity) {
    refuse("a maximum distance or a minimum similarity is required");
  }
}

State limit_identity(const BitPairs& pairs) {
  return {{"metric", metric_array(pairs.metric)},
          {"limit", Array::scalar(pairs.max_score)},
          {"min_sites", Array::scalar(pairs.min_sites)}};
}

Field value_field(Metric metric) {
  return metric == Metric::tanimoto ? Field{"similarity", Type::f64} : Field{"distance", Type::i32};
}

std::vector<Field> pair_fields(const Field& value) {
  return {{"i", Type::i64, Role::query_row}, {"j", Type::i64, Role::input_row}, value};
}

std::int64_t saved_number(const State& recipe, const std::string& name, std::int64_t least, std::int64_t most) {
  const auto number = scalar<std::int64_t>(recipe, name);
  if (number < least || number > most) refuse("the saved state has {} as its '{}'", number, name);
  return number;
}

Metric saved_metric(const State& recipe) {
  return static_cast<Metric>(saved_number(recipe, "metric", 0, static_cast<std::int64_t>(Metric::snp)));
}

Array metric_array(Metric metric) { return Array::scalar(static_cast<std::int64_t>(metric)); }

}  // namespace everypair::detail
