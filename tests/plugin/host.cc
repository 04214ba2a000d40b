// Loads, calls and unloads the plugin, and then exits with it loaded. It does not link the library,
// but has loaded a C++ runtime of its own.

#include <iostream>

#include <dlfcn.h>

namespace {

/// Null if the plugin does not load, or gives a wrong answer.
void* loadAndCall() {
  void* plugin = dlopen(PLUGIN_FILE, RTLD_NOW);
  if (plugin == nullptr) {
    std::cout << dlerror() << '\n';
    return nullptr;
  }
  return reinterpret_cast<bool (*)()>(dlsym(plugin, "multiplies"))() ? plugin : nullptr;
}

}  // namespace

int main() {
  void* plugin = loadAndCall();
  if (plugin == nullptr || dlclose(plugin) != 0) return 1;
  if (dlopen(LIBRARY_FILE, RTLD_NOW | RTLD_NOLOAD) == nullptr) {
    std::cout << "the library was unloaded under its workers\n";
    return 1;
  }
  return loadAndCall() != nullptr ? 0 : 1;
}
