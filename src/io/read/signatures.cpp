// One table of signatures. docs/formats.md lists the same formats.
#include "everypair/io/read/signatures.hpp"

#include <algorithm>
#include <filesystem>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/first_lines.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/sequence_records.hpp"

namespace everypair::detail {
namespace {

using std::string_view_literals::operator""sv;

// The start of a file.
struct Head {
  std::string_view path;  // without the ending of a compression
  std::string_view bytes;
  std::vector<Line> lines = first_lines(bytes);

  // A text that happens to start so has no zero byte.
  bool is_binary(std::string_view magic, std::size_t at = 0) const {
    return bytes.size() > at && bytes.substr(at).starts_with(magic) && holds("\0"sv);
  }
  bool is_zip() const { return bytes.starts_with("PK\x03\x04") || bytes.starts_with("PK\x05\x06"); }
  bool holds(std::string_view text) const { return bytes.find(text) != bytes.npos; }

  // Empty where there is none.
  std::string_view line(std::size_t index) const { return index < lines.size() ? trim(lines[index].text) : ""; }

  template <class Test>
  std::size_t count_lines(Test test) const {
    return std::ranges::count_if(lines, [&](const Line& one) { return test(trim(one.text)); });
  }
  bool has_line(std::string_view start) const {
    return count_lines([&](std::string_view text) { return text.starts_with(start); }) > 0;
  }
  bool has_only(bool (*test)(std::string_view)) const { return !lines.empty() && count_lines(test) == lines.size(); }
};

bool is_decimal(std::string_view word) { return word.find('.') != word.npos && parse_number(word); }

// A record of PDB or PQR.
bool is_atom_record(std::string_view line) {
  return (line.starts_with("ATOM ") || line.starts_with("HETATM")) && std::ranges::count(line, '.') >= 3 &&
         line.find(',') == line.npos;
}

// PQR ends a record with a charge and a radius, where PDB has two numbers of two decimals, and often an element.
bool is_pqr_record(std::string_view line) {
  if (!is_atom_record(line)) return false;
  const std::vector<std::string_view> words = split_words(line);
  const std::string_view charge = words[words.size() - std::min<std::size_t>(2, words.size())];
  return std::ranges::count(line, '.') >= 5 && is_decimal(words.back()) && is_decimal(charge) &&
         charge.size() - charge.find('.') > 3;
}

bool is_pqr(const Head& head) {
  return head.count_lines(is_pqr_record) > 0 || (head.path.ends_with(".pqr") && head.count_lines(is_atom_record) > 0);
}

// The atoms may lie beyond the head.
bool is_pdb(const Head& head) {
  return head.count_lines(is_atom_record) > 0 || (head.line(0).starts_with("HEADER    ") && head.has_line("REMARK   "));
}

// Records other than atoms make the lines unequal, unless a header below makes them a title, or all are in a quoted
// cell.
bool has_other_records(const Head& head) {
  if (head.holds("\"")) return false;
  const auto is_other = [](std::string_view line) {
    const std::string_view record = split_words(line).front();
    return std::ranges::count(std::array{"REMARK"sv, "CRYST1"sv, "MODEL"sv, "TER"sv, "END"sv, "CONECT"sv}, record) > 0;
  };
  const auto atom = std::ranges::find_if(head.lines, is_atom_record, &Line::text);
  if (atom == head.lines.end()) return head.count_lines(is_other) > 0;
  return std::any_of(atom - (atom == head.lines.begin() ? 0 : 1), head.lines.end(),
                     [&](const Line& line) { return is_other(line.text); });
}

// A title, a count, and atoms in fixed columns: five each for residue number, residue, name and number.
bool is_gro(const Head& head) {
  const std::size_t count = head.lines.size() > 1 && head.lines.front().number == 1 ? 1 : 0;
  if (head.lines.size() < count + 2 || !parse_count(head.line(count))) return false;
  const std::string_view atom = head.lines[count + 1].text;
  return atom.size() >= 44 && parse_count(atom.substr(0, 5)) && !parse_number(atom.substr(5, 5)) &&
         parse_count(atom.substr(15, 5)) && atom[24] == '.' && head.lines[count + 1].number == 3;
}

// The fourth line counts atoms and bonds. Those above it may be blank.
bool is_molfile(const Head& head) {
  const auto counts = std::ranges::find(head.lines, 4, &Line::number);
  return counts != head.lines.end() && (counts->text.find(" V2000") == 33 || counts->text.find(" V3000") == 33);
}

std::string_view first_cell(std::string_view line) { return line.substr(0, line.find_first_of(" \t,")); }

bool starts_with_smiles(std::string_view line) {
  const std::string_view word = first_cell(line);
  const std::string_view bare = word.substr(0, word.find('['));
  return equal_in_any_case(word, "smiles") ||
         (bare.find_first_not_of("BCNOPSFIlrbcnops0123456789()=#/\\%.-") == bare.npos &&
          word.find_first_of("CNOcn") != word.npos && !is_digit(word.front()));
}

// Hex and the symbols of elements have letters of SMILES too.
bool is_smiles(const Head& head) {
  const auto is_molecule = [](std::string_view line) {
    const std::string_view word = first_cell(line);
    return word.size() > 2 && (word.find_first_of("NO(=[") != word.npos || word.find("c1cc") != word.npos);
  };
  return head.path.ends_with(".smi") || head.path.ends_with(".smiles") ||
         (head.has_only(starts_with_smiles) && head.count_lines(is_molecule) > 0);
}

bool ends_in_sequence(std::string_view line) {
  const std::string_view word = line.substr(line.find_last_of(" \t,") + 1);
  return word.size() >= 4 && are_nucleotides(word);
}

struct Signature {
  const char* name;
  bool (*matches)(const Head&);
  std::string conversion;
  bool (*is_never_plain)(const Head&) = [](const Head&) { return true; };
};

bool may_be_plain(const Head& /*head*/) { return false; }

std::string by_python(std::string_view code) { return fmt::format("python -c \"{}\"", code); }
std::string by_pandas(std::string_view read) {
  return by_python(fmt::format("import pandas; pandas.{}.to_csv('out.csv', index=False)", read));
}
std::string by_biopython(std::string_view format) {
  return by_python(fmt::format("from Bio import SeqIO; SeqIO.convert('FILE', '{}', 'out.fasta', 'fasta')", format));
}

std::vector<Signature> signatures() {
  using H = const Head&;
  const std::string by_ase = "ase convert FILE out.xyz";
  const std::string by_obabel = "obabel FILE -O out.fps  # or out.xyz, for the atoms";
  return {
      // Containers.
      {"an Excel .xlsx workbook", [](H h) { return h.is_zip() && (h.holds("xl/") || h.holds("[Content_Types].xml")); },
       by_pandas("read_excel('FILE')")},
      {"an OpenDocument sheet", [](H h) { return h.is_zip() && h.holds("opendocument.spreadsheet"); },
       by_pandas("read_excel('FILE')")},
      {"a PyTorch file", [](H h) { return h.is_zip() && h.holds("/data.pkl"); },
       by_python("import numpy, torch; numpy.save('out.npy', torch.load('FILE').numpy())")},
      {"a zip archive other than .npz", [](H h) { return h.is_zip(); }, "unzip FILE"},
      {"a tar archive", [](H h) { return h.is_binary("ustar", 257); }, "tar xf FILE"},
      {"a 7z archive", [](H h) { return h.is_binary("7z\xbc\xaf"); }, "7z x FILE"},
      {"LZ4", [](H h) { return h.is_binary("\x04\x22\x4d\x18"); }, "lz4 -dc FILE > out"},

      // Tables and arrays.
      {"an Excel .xls workbook", [](H h) { return h.is_binary("\xd0\xcf\x11\xe0"); }, by_pandas("read_excel('FILE')")},
      {"Parquet", [](H h) { return h.is_binary("PAR1"); }, by_pandas("read_parquet('FILE')")},
      {"safetensors", [](H h) { return h.is_binary("\0\0\0{\""sv, 5) && h.holds("\"data_offsets\""); },
       by_python("import numpy, safetensors.numpy as s; numpy.savez('out.npz', **s.load_file('FILE'))")},
      {"fvecs", [](H h) { return h.path.ends_with(".fvecs") && h.holds("\0"sv); },
       by_python("import numpy; x = numpy.fromfile('FILE', 'f4'); numpy.save('out.npy', x.reshape(-1, x.view('i4')[0] "
                 "+ 1)[:, 1:])")},
      {"Arrow or Feather", [](H h) { return h.is_binary("ARROW1"); }, by_pandas("read_feather('FILE')")},
      {"a Python pickle", [](H h) { return h.is_binary("\x80\x04\x95") || h.is_binary("\x80\x05\x95"); },
       by_python("import numpy, pandas; numpy.save('out.npy', pandas.read_pickle('FILE'))")},
      {"an R .rds file", [](H h) { return h.is_binary("X\n\0\0\0"sv); },
       "Rscript -e \"write.csv(readRDS('FILE'), 'out.csv')\""},
      {"an R workspace", [](H h) { return h.is_binary("RDX"); },
       "Rscript -e \"load('FILE'); write.csv(NAME, 'out.csv')\""},
      {"SQLite", [](H h) { return h.is_binary("SQLite format 3"); },
       "sqlite3 -csv -header FILE 'select * from NAME' > out.csv"},
      {"a MATLAB 7.3 .mat file", [](H h) { return h.is_binary("MATLAB 7.3"); },
       by_python("import h5py, numpy; numpy.save('out.npy', h5py.File('FILE')['NAME'][()].T)")},
      {"a MATLAB .mat file", [](H h) { return h.is_binary("MATLAB "); },
       by_python("import numpy, scipy.io; numpy.save('out.npy', scipy.io.loadmat('FILE')['NAME'])")},
      {"classic NetCDF", [](H h) { return h.is_binary("CDF\1") || h.is_binary("CDF\2") || h.is_binary("CDF\5"); },
       "nccopy -k netCDF-4 FILE out.h5"},
      {"FITS", [](H h) { return h.bytes.starts_with("SIMPLE  = "); },
       by_python("from astropy.table import Table; Table.read('FILE').write('out.csv')")},
      {"a LAS point cloud", [](H h) { return h.is_binary("LASF"); }, "pdal translate FILE out.csv"},
      {"a PLY mesh", [](H h) { return h.line(0) == "ply" && h.line(1).starts_with("format "); },
       "pdal translate FILE out.csv"},
      {"JSON", [](H h) { return h.line(0).starts_with("{\"") || h.line(0).starts_with("[{") || h.line(0) == "["; },
       by_pandas("read_json('FILE')"), may_be_plain},

      // Molecules.
      {"PQR", is_pqr,
       "awk 'BEGIN {print \"x y z q radius\"} /^(ATOM|HETATM)/ {print $(NF-4), $(NF-3), $(NF-2), $(NF-1), $NF}' FILE > "
       "out.txt",
       has_other_records},
      {"PDB", is_pdb, by_ase, has_other_records},
      {"GRO", is_gro, by_ase},
      {"CIF", [](H h) { return h.has_line("data_") && (h.has_line("_atom_site") || h.has_line("_entry.id")); }, by_ase},
      {"a LAMMPS data file", [](H h) { return h.holds(" atom types") && h.holds(" xlo xhi"); },
       "ase convert -i lammps-data FILE out.xyz", may_be_plain},
      {"a DCD trajectory", [](H h) { return h.is_binary("CORD", 4); }, "mdconvert FILE -t TOPOLOGY -o out.xyz"},
      {"a GROMACS trajectory", [](H h) { return h.is_binary("\0\0\x07\xcb"sv) || h.is_binary("\0\0\x07\xc9"sv); },
       "mdconvert FILE -t TOPOLOGY -o out.xyz"},
      {"SDF or MOL", is_molfile, by_obabel},
      {"MOL2", [](H h) { return h.has_line("@<TRIPOS>MOLECULE"); }, by_obabel, may_be_plain},
      {"chemfp's FPB", [](H h) { return h.is_binary("FPB1"); }, "fpcat FILE -o out.fps"},

      // Sequences.
      {"VCF", [](H h) { return h.line(0).starts_with("##fileformat=VCF") || h.has_line("#CHROM\tPOS\t"); },
       "vcf2phylip.py -i FILE", may_be_plain},
      {"BCF", [](H h) { return h.is_binary("BCF\2"); }, "bcftools view FILE > out.vcf && vcf2phylip.py -i out.vcf"},
      {"BAM", [](H h) { return h.is_binary("BAM\1"); }, "samtools consensus -aa --show-ins no FILE > out.fasta"},
      {"Clustal", [](H h) { return h.line(0).starts_with("CLUSTAL") || h.line(0).starts_with("MUSCLE ("); },
       by_biopython("clustal"),
       [](H h) { return h.line(0).ends_with(" alignment") || h.count_lines(ends_in_sequence) > 0; }},
      {"Stockholm", [](H h) { return h.line(0) == "# STOCKHOLM 1.0"; }, by_biopython("stockholm")},
      {"NEXUS",
       [](H h) {
         return equal_in_any_case(h.line(0), "#NEXUS") && (h.holds("begin ") || h.holds("BEGIN ") || h.holds("Begin "));
       },
       by_biopython("nexus")},
      {"GenBank", [](H h) { return h.line(0).starts_with("LOCUS   ") && h.has_line("DEFINITION"); },
       by_biopython("genbank")},
      {"FASTQ",
       [](H h) { return h.line(0).starts_with('@') && are_nucleotides(h.line(1)) && h.line(2).starts_with('+'); },
       by_biopython("fastq")},
      {"sequences, one a line", [](H h) { return h.has_only(ends_in_sequence); },
       "awk -F'[ \\t,]+' '{print \">\" (NF > 1 ? $1 : NR); print $NF}' FILE > out.fasta", may_be_plain},
      {"SMILES", is_smiles, "obabel -ismi FILE -O out.fps", may_be_plain},
  };
}

// Empty where no signature matches.
std::string describe_format(const ByteStream& stream, bool only_if_never_plain) {
  const Head head{without_compression_ending(stream.name()), stream.head()};
  static const std::vector<Signature> kSignatures = signatures();
  for (const Signature& signature : kSignatures) {
    if (!signature.matches(head) || (only_if_never_plain && !signature.is_never_plain(head))) continue;
    return fmt::format("{} looks like {}, which is not read; convert it with: {}", stream.name(), signature.name,
                       signature.conversion);
  }
  return {};
}

}  // namespace

void refuse_foreign_format(const ByteStream& stream) {
  if (const std::string format = describe_format(stream, true); !format.empty()) refuse("{}", format);
}

std::string explain_foreign_format(const std::string& path) {
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(path, unknown)) return {};
  try {
    const ByteStream stream = ByteStream::open(path, [](const std::string& /*warning*/) {});
    refuse_foreign_format(stream);  // which the run's error has said already
    return describe_format(stream, false);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace everypair::detail
