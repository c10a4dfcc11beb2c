// Walks the frames, sets aside the lines of the chosen one, and hands those to the reader of text tables.
#include "everypair/io/read/trajectory.hpp"

#include <algorithm>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/first_lines.hpp"

namespace everypair::detail {
namespace {

struct Frame {
  FrameHeader header;
  std::int64_t first_line = 0;  // of the atoms
  Array text;                   // their lines, with an empty one for each that was skipped
};

Frame read_frame(LineCursor& cursor, const TrajectoryFormat& format, bool keeps_text) {
  Frame frame{format.read_header(cursor), cursor.number()};
  GrowingArray text(kInputSpillBytes);
  std::int64_t line = frame.first_line;
  for (std::int64_t atom = 0; atom < frame.header.atoms; ++atom, cursor.advance()) {
    if (cursor.at_end()) {
      cursor.refuse_at(frame.header.count_line,
                       "this {} frame promises {}, but the file ends after {}: it is cut short", format.name,
                       counted(frame.header.atoms, "atom"), atom);
    }
    if (!keeps_text) continue;
    for (; line < cursor.number(); ++line) text.push_back('\n');
    text.append(std::as_bytes(std::span(cursor.line())));
  }
  frame.text = text.finish(Type::u8);
  return frame;
}

std::unique_ptr<TableReader> open_atoms(const Frame& frame, const std::string& file, const TableOptions& options) {
  const FrameHeader& header = frame.header;
  LineReader lines(ByteStream::of_bytes(file, frame.text));
  lines.count_lines(frame.first_line - 1);
  if (header.atoms == 0) lines.refuse_at(header.count_line, "the table is empty: the frame has no atoms");
  if (std::ssize(header.names) > kMaxInputColumns) {
    lines.refuse_at(header.names_line, "there are more columns than the limit of {}", kMaxInputColumns);
  }
  TextLayout layout;
  layout.separator = kBlanks;
  layout.width = static_cast<int>(header.names.size());
  layout.width_line = header.names_line;
  layout.header = header.names;
  layout.decimal_mark = options.text.decimal_mark;
  return open_text_table(std::move(lines), std::move(layout), options);
}

}  // namespace

void LineCursor::advance() {
  do {
    advance_even_to_comment();
  } while (trim(line_).starts_with('#'));
}

const TrajectoryFormat* find_trajectory_format(const ByteStream& stream) {
  const std::vector<Line> lines = first_lines(stream.head());
  const auto first = std::ranges::find_if(lines, [](const Line& line) { return !trim(line.text).starts_with('#'); });
  for (const TrajectoryFormat* format : {&kLammpsDumpFormat, &kXyzFormat}) {
    if (first != lines.end() && format->matches({first, lines.end()}, stream.name())) return format;
  }
  return nullptr;
}

std::unique_ptr<TableReader> open_frame(ByteStream stream, const TrajectoryFormat& format,
                                        const TableOptions& options) {
  constexpr std::int64_t kLast = -1;
  const bool has_checksum_ahead = !stream.is_plain_file();
  const std::int64_t wanted = options.frame.value_or(0);
  LineCursor cursor(std::move(stream));
  Frame chosen;
  std::int64_t frames = 0;
  while (!cursor.at_end() && (frames <= wanted || wanted == kLast || options.counts_frames)) {
    const bool is_wanted = frames++ == wanted || wanted == kLast;
    Frame frame = read_frame(cursor, format, is_wanted);
    if (is_wanted) chosen = std::move(frame);
  }
  if (frames <= wanted) {
    refuse("{}: there is no frame {}: it holds {}, and --frame counts from 0", cursor.name(), wanted,
           counted(frames, "frame"));
  }
  if (!cursor.at_end()) {
    // Where no header follows, the frame has more atoms than it said.
    const std::int64_t line = cursor.number();
    format.read_header(cursor);
    if (!options.frame) {
      cursor.refuse_at(line, "a second {} frame starts here; choose one with --frame N, from 0, or -1 for the last",
                       format.name);
    }
    while (has_checksum_ahead && !cursor.at_end()) cursor.advance();
  }
  std::unique_ptr<TableReader> table = format.complete(open_atoms(chosen, cursor.name(), options), chosen.header);
  table->trajectory = {format.name, options.counts_frames ? frames : 0, chosen.header.cell};
  return table;
}

}  // namespace everypair::detail
