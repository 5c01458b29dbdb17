#pragma once

#include <string>
#include <vector>

#include "data/prepare.h"
#include "experiments/command_line.h"
#include "inference/scores.h"
#include "inference/shortlist.h"
#include "training/loop.h"

namespace revdarts {

// Runs `revdarts` with these arguments. Throws UsageError for misuse, and any other exception for a failure.
void run_command_line(const std::vector<std::string>& words);

Command prepare_command();
Command search_command();
Command export_command();
Command retrain_command();
Command translate_command();
Command generate_command();
Command score_command();
Command evaluate_command();
Command run_command();
Command compare_command();
Command compress_command();
Command report_command();
Command inspect_command();
Command settings_command();
Command completion_command();
Command bench_command();

// What `run` shares with the commands that it chains.
std::vector<Flag> corpus_flags();
CorpusRequest corpus_request(const Arguments& arguments, const Config& config);
std::vector<Flag> scoring_flags();
// `more` is printed after them.
void print_scores(const Scores& scores, bool as_json, const std::map<std::string, double>& more = {});
std::vector<Flag> decoding_flags();
std::optional<Shortlist> shortlist_of(const Arguments& arguments, const StoredModel& stored);
std::vector<Flag> budget_flags();
Flag teacher_flag();
// The split that --split names.
std::string split_of(const Arguments& arguments);
void evaluate(const std::filesystem::path& model, Corpus corpus, const std::string& split, const Config& config,
              const Arguments& arguments);

// A time limit is a stop that the user planned; a signal is a failure to finish.
void fail_if_interrupted(Outcome outcome);

// Loads a model for inference, and says so if it is from a run that has not finished.
StoredModel load_for_inference(const std::filesystem::path& path, const Config& config);

}  // namespace revdarts
