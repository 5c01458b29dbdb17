#include "support/atomic_file.h"
#include "support/line_reader.h"
#include "support/unicode.h"
#include "tests/files.h"

namespace revdarts {
namespace {

using testing::ElementsAre;

class Text : public WithFolder {
 protected:
  std::vector<std::string> lines_of(const std::string& bytes, const std::string& encoding = "UTF-8") const {
    return LineReader(write("text", bytes), {encoding}).remaining_sentences();
  }
};

TEST_F(Text, WindowsFilesReadLikeCleanOnes) {
  for (const char* bytes : {"a\n\nb\n", "a\r\n\r\nb\r\n", "\uFEFFa\n\nb\n", "a\n\nb", "a\r\n\r\nb\r"}) {
    EXPECT_THAT(lines_of(bytes), ElementsAre("a", "", "b"));
  }
}

TEST_F(Text, OnlyLineFeedEndsALine) {
  EXPECT_THAT(lines_of("a\rb\u2028c\u0085d\ve\n"), ElementsAre("a\rb\u2028c\u0085d\ve"));
}

TEST_F(Text, OtherEncodingsAreRefusedWithTheLine) {
  EXPECT_THAT([&] { lines_of("fine\nM\xE4nner\n"); }, fails_with("text:2:", "UTF-8"));
  EXPECT_THAT([&] { lines_of(std::string("a\0\n\0", 4)); }, fails_with("text:1:", "UTF-8"));
}

TEST_F(Text, ANamedEncodingIsDecodedAcrossBlocks) {
  EXPECT_THAT(lines_of("M\xE4nner \x80\n", "windows-1252"), ElementsAre("M\u00e4nner \u20ac"));
  EXPECT_THAT(lines_of("\x93\xFA\x96\x7B\r\n", "shift_jis"), ElementsAre("\u65e5\u672c"));
  // U+0A0A has two bytes of a line feed, and the pairs of U+1F600 come to lie on a block's border.
  std::string bytes = "\xFF\xFE";
  for (int i = 0; i < 20000; ++i) bytes.append("\x0A\x0A\x3D\xD8\x00\xDE\x0D\x00\x0A\x00", 10);
  EXPECT_EQ(lines_of(bytes, "utf-16"), std::vector<std::string>(20000, "\u0a0a\U0001F600"));
}

TEST_F(Text, BytesThatDoNotDecodeNameTheLineAndTheOption) {
  EXPECT_THAT([&] { lines_of(std::string(70000, '\n') + "\xE4\n"); }, fails_with("text:70001:", "--encoding"));
  EXPECT_THAT([&] { lines_of("a\n\xC3"); }, fails_with("text:2:", "--encoding"));
  EXPECT_THAT([&] { lines_of("a\n\x93\n", "shift_jis"); }, fails_with("text:2:", "not shift_jis"));
  EXPECT_THAT([&] { lines_of("a\n", "klingon"); }, fails_with("unknown encoding"));
  EXPECT_THAT([&] { read_text(write("config", "\xE4")); }, fails_with("config:1:", "Save the file as UTF-8"));
}

TEST_F(Text, LinesThatAllEndInCrAreRefused) {
  EXPECT_THAT([&] { lines_of("a\rb\r"); }, fails_with("text: ", "CR alone"));
}

TEST_F(Text, LinesAndConfigsHaveALimit) {
  const std::string longest(1 << 20, 'a');
  EXPECT_THAT(lines_of("\n" + longest), ElementsAre("", longest));
  EXPECT_THAT([&] { lines_of("\na" + longest + "\n"); }, fails_with("text:2:", "1 MiB"));
  EXPECT_THAT([&] { read_text(write("config", std::string(5 << 20, '\n'))); }, fails_with("config", "4 MiB"));
}

TEST_F(Text, AFileHasOneWriterAtATime) {
  AtomicFile first(path("file"));
  std::ofstream(first.temporary()) << "first\n";
  EXPECT_THAT([&] { write_text(path("file"), "second\n"); }, fails_with("another revdarts"));
  first.commit();
  EXPECT_EQ(read_text(path("file")), "first\n");
}

TEST_F(Text, MissingFilesAndFoldersAreNamed) {
  EXPECT_THAT([&] { read_text(path("absent")); }, fails_with("absent", "No such file"));
  EXPECT_THAT([&] { read_text(path("")); }, fails_with("Is a directory"));
}

TEST_F(Text, NormalisingComposesAndTidiesSpaces) {
  EXPECT_EQ(normalize("  Ma\u0308nner\tund\r\u2028Frauen "), "M\u00e4nner und Frauen");
  EXPECT_EQ(normalize("10\u00a0km\u2026 \uff0c"), "10\u00a0km\u2026 \uff0c");
  EXPECT_EQ(normalize(" \u00a0\t"), "");
}

TEST_F(Text, AnUncommittedFileLeavesTheOldOne) {
  write_text(path("file"), "old\n");
  {
    const AtomicFile file(path("file"));
    std::ofstream(file.temporary()) << "half of the ne";
  }
  EXPECT_EQ(read_text(path("file")), "old\n");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path("")), {}), 1);
}

}  // namespace
}  // namespace revdarts
