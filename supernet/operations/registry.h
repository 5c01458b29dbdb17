#pragma once

#include <functional>
#include <memory>
#include <string>

#include "search_spaces/validation.h"
#include "supernet/operations/operation.h"

namespace revdarts {

using OperationFactory = std::function<std::unique_ptr<Operation>(const Site&)>;

// Adds an operation from outside this library. Its name must be a new identifier.
void register_operation(const OperationInfo& info, OperationFactory factory);

Catalogue operation_catalogue();
bool reads_memory(const std::string& name);
std::string family_of(const std::string& name);
std::unique_ptr<Operation> make_operation(const std::string& name, const Site& site);

// The built-in operations.
std::unique_ptr<Operation> make_convolution(const Site& site, int64_t taps);
std::unique_ptr<Operation> make_dynamic_convolution(const Site& site, int64_t taps);
std::unique_ptr<Operation> make_self_attention(const Site& site);
std::unique_ptr<Operation> make_local_attention(const Site& site);
std::unique_ptr<Operation> make_relative_attention(const Site& site);
std::unique_ptr<Operation> make_lstm(const Site& site);
std::unique_ptr<Operation> make_lsh_attention(const Site& site);
std::unique_ptr<Operation> make_cross_attention(const Site& site);
std::unique_ptr<Operation> make_glu(const Site& site);
std::unique_ptr<Operation> make_ffn(const Site& site);
std::unique_ptr<Operation> make_zero(const Site& site);
std::unique_ptr<Operation> make_identity(const Site& site);

}  // namespace revdarts
