#include "support/workers.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <map>
#include <thread>

#include "support/error.h"
#include "support/progress.h"

namespace revdarts {
namespace {

pid_t start(Job job) {
  std::filesystem::create_directories(job.log.parent_path());
  const int output = open(job.log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (output < 0) throw Error("cannot write {}: {}", job.log.string(), std::strerror(errno));
  std::string name = program_invocation_name;
  std::vector<char*> words = {name.data()};
  for (std::string& argument : job.arguments) words.push_back(argument.data());
  words.push_back(nullptr);

  const pid_t child = fork();
  if (child == 0) {
    // In a group of its own, Ctrl-C reaches it once, through this process. A second signal would end it unsaved.
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execv("/proc/self/exe", words.data());
    _exit(1);
  }
  close(output);
  if (child < 0) throw Error("cannot start {}: {}", job.name, std::strerror(errno));
  return child;
}

std::string last_words(const Job& job, int status) {
  if (WIFSIGNALED(status)) return strsignal(WTERMSIG(status));
  std::string words;
  std::ifstream log(job.log);
  for (std::string line; std::getline(log, line);) {
    if (line.starts_with("revdarts: ")) {
      words = line;
    } else if (!words.empty()) {
      words += '\n' + line;
    }
  }
  return words.empty() ? "no reason given" : words;
}

}  // namespace

bool run_jobs(const std::vector<Job>& jobs, int at_once, const std::function<bool()>& stop) {
  std::map<pid_t, const Job*> running;
  auto next = jobs.begin();
  bool stopping = false;
  std::string failure;
  int done = 0;
  while (!running.empty() || (!stopping && next != jobs.end())) {
    for (; !stopping && next != jobs.end() && std::ssize(running) < at_once; ++next) running[start(*next)] = &*next;
    int status = 0;
    const auto ended = running.extract(waitpid(-1, &status, WNOHANG));
    if (ended.empty()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    } else if (status == 0 && !stop()) {
      log("{} is done: {} of {}", ended.mapped()->name, ++done, jobs.size());
    } else if (status != 0 && !stopping) {
      const Job& job = *ended.mapped();
      failure = fmt::format("{} failed; see {}\n{}", job.name, job.log.string(), last_words(job, status));
    }
    if (stopping || (failure.empty() && !stop())) continue;
    stopping = true;
    for (const auto& [child, job] : running) kill(child, SIGTERM);
  }
  if (!failure.empty()) throw Error("{}", failure);
  return !stopping;
}

}  // namespace revdarts
