#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

namespace tapeless {
namespace {

CsvTable tableOf(std::string_view bytes, const CsvOptions& options = {}) {
  return readCsv(TemporaryFolder().write("data.csv", bytes), options);
}

std::vector<double> numbersIn(std::string_view bytes, const CsvOptions& options = {}) {
  const CsvTable table = tableOf(bytes, options);
  return table.matrix(table.columns(), DataType::DOUBLE).toVector<double>();
}

}  // namespace

TEST_CASE("a table reads the same however it was saved") {
  const std::string bytes =
      GENERATE(as<std::string>(), "size,cost,kind\n1.5,1200,b\n-2,0.25,a\n",
               "\xEF\xBB\xBFsize,cost,kind\r\n1.5,1200,b\r\n-2,0.25,a",
               "size,cost,kind\r1.5,1200,b\r-2,.25,a\r", "size;cost;kind\n1,5;1.200;b\n-2;0,25;a\n",
               "sep=|\nsize|cost|kind\n+1.5|1 200|b\n\u22122|2.5E-1|a\n",
               "size\tcost\tkind\t\n1.5\t1200\tb\t\n-2\t0.25\ta\t\n",
               "\"size\", \"cost\" ,kind\n\"1,5\",\"1.200,0\", b \n-2,\"0,25\",\"a\"\n",
               "\nsize,cost,kind\n,,\n1.5,\"1,200\",b\n\n-2,0.25,a\n \n",
               "Costs, 2024\n\nsize;cost;kind\n1,5;1200;b\n-2;0,25;a\n",
               "Costs,,\nYear,2024,\nsize,cost,kind\n1.5,1200,b\n-2,0.25,a\n");
  CAPTURE(bytes);
  const CsvTable table = tableOf(bytes);
  CHECK(table.matrix(table.columnsExcept({"kind"})) ==
        NDArray::of<float>({{1.5, 1200}, {-2, 0.25}}));
  CHECK(table.columns() == std::vector<std::string>{"size", "cost", "kind"});
  CHECK(table.labels("kind").indices == NDArray::vectorOf<int64_t>({1, 0}));
}

TEST_CASE("random text survives quoting") {
  const std::string letters = "a\",;\t\n|1";
  const RandomStream random(GENERATE(1, 2, 3, 4, 5, 6));
  std::vector<std::string> cells(30, "x");
  std::string bytes = "id,text\n";
  for (size_t row = 0; row < cells.size(); ++row) {
    bytes += message(row, ",\"x");
    for (size_t i = 0; i < 5; ++i) {
      const char letter = i == 4 ? 'y' : letters[random.bits(5 * row + i) % letters.size()];
      cells[row] += letter;
      bytes.append(letter == '"' ? 2 : 1, letter);
    }
    bytes += "\"\n";
  }
  CHECK(tableOf(bytes).text("text") == cells);
}

TEST_CASE("a file without a header names its columns by position") {
  CHECK(tableOf("1,2,a\n3,4,b\n").column("1", DataType::INT8) == NDArray::vectorOf<int8_t>({2, 4}));
  CHECK(numbersIn("1,5;2\n3;4,5\n") == std::vector{1.5, 2.0, 3.0, 4.5});
  CHECK(numbersIn("7,8\n1,2\n", {.header = true}) == std::vector{1.0, 2.0});
}

TEST_CASE("other encodings are read by their mark or their name") {
  CHECK(tableOf(std::string("\xFF\xFE\xE9\0\n\0"
                            "1\0",
                            8))
            .column("\u00E9")
            .item() == 1);
  CHECK(tableOf("\xE9\n1\n", {.encoding = "windows-1252"}).column("\u00E9").item() == 1);
  CHECK_ERROR(FileError, tableOf("a\n\xE9\n"), "line 2", "encoding");
}

TEST_CASE("a missing number is never read as 0") {
  CHECK_ERROR(FileError, numbersIn("a,b\n1,2\n\n3,\n"), "data.csv", "line 4", "column 'b'",
              "empty");
  CHECK_ERROR(FileError, numbersIn("a,b\n1,NA\n"), "'NA'", "missing");
  CHECK_ERROR(FileError, numbersIn("1,\n2,3\n4,5\n"), "line 1", "empty");
  CHECK(numbersIn("a,b\n,2\n3,n/a\n", {.missing = -1}) == std::vector{-1.0, 2.0, 3.0, -1.0});
  CHECK_ERROR(FileError, tableOf("a,b\n,2\n", {.missing = NAN}).column("a", DataType::INT32),
              "int32");
  CHECK_ERROR(FileError, tableOf("a,b\n1,x\n2,\n").labels("b"), "line 3", "empty");
}

TEST_CASE("in a table of one column, a blank row is a missing number") {
  CHECK_ERROR(FileError, numbersIn("a\n1\n\n3\n"), "line 3", "empty");
  CHECK(numbersIn("\na\n\n1\n\"\"\n3\n\"\"\n\n", {.missing = -1}) ==
        std::vector{-1.0, 1.0, -1.0, 3.0, -1.0});
}

TEST_CASE("a first row of missing numbers is not taken for a header") {
  CHECK_ERROR(FileError, numbersIn("NA,?\n1,2\n", {.missing = -1}), "line 1", "header");
  CHECK(tableOf("Na,K\n1,2\n").column("Na").item() == 1);
  CHECK(tableOf(",kind\n0,cat\n").columns() == std::vector<std::string>{"0", "kind"});
}

TEST_CASE("two spellings of a class are refused, unless both are given as classes") {
  CHECK_ERROR(FileError, tableOf("kind\n1\n1.0\n").labels("kind"), "'1'", "'1.0'");
  CHECK_ERROR(FileError, tableOf("kind\nlow\nlow.\n").labels("kind"), "'low'", "'low.'");
  CHECK(tableOf("kind\n1.1\n1.10\n").labels("kind", {"1.10", "1.1"}).indices ==
        NDArray::vectorOf<int64_t>({1, 0}));
  CHECK(tableOf("kind\na\nA\n9007199254740992\n9007199254740993\n", {.header = true})
            .labels("kind")
            .classes.size() == 4);
}

TEST_CASE("what is ambiguous or damaged is refused with its line and cause") {
  CHECK_ERROR(FileError, numbersIn("a;b\n1;1.234\n"), "line 2", "'1.234'", "decimal mark");
  CHECK(numbersIn("a;b\n1;1.234\n", {.decimal = ','}) == std::vector{1.0, 1234.0});
  CHECK_ERROR(FileError, numbersIn("a;b\n1;0.5\n2;0,5\n"), "line 3", "'0,5'");
  CHECK_ERROR(FileError, numbersIn("a\n1,5\n2,5\n"), "line 1 has one cell", "separator");
  CHECK(numbersIn("a\n1,5\n2,5\n", {.separator = ';'}) == std::vector{1.5, 2.5});
  CHECK_ERROR(FileError, numbersIn("0,1,target\n4,5,6\n"), "line 1", "header");
  CHECK_ERROR(FileError, numbersIn("a,b\n\"1\n\",2\n3\n4,5\n"), "line 4 has 1 cell");
  CHECK_ERROR(FileError, numbersIn("a,b\n1,\"2\n3,4\n"), "line 2", "never closed");
  CHECK_ERROR(FileError, numbersIn("a,b\n1,2\n3,4 kg\n"), "line 3", "'4 kg' is not a number");
  CHECK_ERROR(FileError, numbersIn("Costs,\n1,2\n3,4\n"), "line 1", "title");
  CHECK(numbersIn("Costs,\n1,2\n", {.skipLines = 1}) == std::vector{1.0, 2.0});
  CHECK_ERROR(FileError, tableOf("kind\ncat\nCat\n").labels("kind"), "line 3", "'Cat'", "case");
  CHECK_ERROR(FileError, numbersIn(" \n"), "no rows");
  CHECK_ERROR(FileError, readCsv(TemporaryFolder().path() / "gone.csv"), "gone.csv",
              "No such file");
}

TEST_CASE("numbers and labels convert exactly or not at all") {
  const CsvTable table = tableOf("id,big,part,kind\n9007199254740993,1e39,0.5,10\n1,2,3,9\n");
  CHECK(table.column("id", DataType::INT64).getScalar<int64_t>({0}) == 9007199254740993);
  CHECK_ERROR(FileError, table.column("id", DataType::INT32), "line 2", "int32");
  CHECK_ERROR(FileError, tableOf("id\n9007199254740993.0\n").column("id", DataType::INT64),
              "int64");
  CHECK(tableOf("id\n18446744073709551615\n").column("id", DataType::UINT64).item<uint64_t>() ==
        UINT64_MAX);
  CHECK_ERROR(FileError, tableOf("id\n-1\n").column("id", DataType::UINT64), "'-1'", "uint64");
  CHECK_ERROR(FileError, table.column("big"), "'1e39'", "float32");
  CHECK_ERROR(FileError, table.column("part", DataType::INT64), "'0.5'");
  CHECK_ERROR(ValueError, table.column("Kind"), "'Kind'", "'kind'");
  CHECK(table.labels("kind").classes == std::vector<std::string>{"9", "10"});
  CHECK(table.labels("kind", {"8", "10", "9"}).indices == NDArray::vectorOf<int64_t>({1, 2}));
  CHECK_ERROR(FileError, table.labels("kind", {"10"}), "line 3", "'9'");
}

TEST_CASE("the last letter is read in an encoding that holds letters back for their accents") {
  CHECK(tableOf("id,ok\n1,no\n2,yes", {.encoding = GENERATE("windows-1258", "TCVN")}).text("ok") ==
        std::vector<std::string>{"no", "yes"});
}

TEST_CASE("the numbers that pandas gives its columns are never taken for data in silence") {
  CHECK(numbersIn("0,1,2\n5.5,2.0,7.5\n") == std::vector{5.5, 2.0, 7.5});
  CHECK(tableOf("0,1,2\n5.5,2.5,cat\n").text("2") == std::vector<std::string>{"cat"});
  CHECK(tableOf(",0,1\n0,5,6\n1,7,8\n", {.missing = -1}).rowCount() == 2);
  for (const char* bytes : {"0,1,2\n5,2,7\n", "0,1\n0.5,1.5\n", "0\n5.5\n1.5\n"}) {
    CHECK_ERROR(FileError, tableOf(bytes), "line 1", "pandas", "header");
  }
  CHECK(tableOf("0,1,2\n5.5,2.5,7.5\n", {.header = false}).rowCount() == 2);
  CHECK(tableOf("0,2,1\n5.5,2.5,7.5\n").rowCount() == 2);
  CHECK(numbersIn("0\n1\n0\n") == std::vector{0.0, 1.0, 0.0});
}

}  // namespace tapeless
