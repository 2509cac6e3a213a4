// C++ as an optimizer leaves it: much of the standard library, inlined many levels deep.
// Usage: templates SECONDS
#include <algorithm>
#include <ctime>
#include <deque>
#include <iostream>
#include <map>
#include <numeric>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <unordered_map>
#include <utility>

// Each KIND is a type of its own, so that everything below is compiled anew for it.
template <int KIND> struct Entry {
    std::string word;
    long number;

    bool operator<(const Entry &other) const
    {
        return std::tie(word, number) < std::tie(other.word, other.number);
    }
};

template <int KIND> static size_t digest(const std::string &text)
{
    const std::regex pattern("([a-z]+)=([0-9]{1," + std::to_string(3 + KIND) + "})");
    std::deque<Entry<KIND>> entries;
    for (std::sregex_iterator at(text.begin(), text.end(), pattern), end; at != end; ++at)
        entries.push_back({at->str(1), std::stol(at->str(2))});

    std::unordered_map<std::string, std::set<Entry<KIND>>> by_word;
    std::map<Entry<KIND>, int> counts;
    for (const auto &entry : entries) {
        by_word[entry.word].insert(entry);
        counts[entry]++;
    }
    std::vector<Entry<KIND>> copy(entries.begin(), entries.end());
    std::stable_sort(copy.begin(), copy.end());
    std::sort(entries.begin(), entries.end());
    return by_word.size() + counts.size() + copy[0].word.size() + entries[0].word.size();
}

template <int... KINDS>
static size_t digest_all(const std::string &text, std::integer_sequence<int, KINDS...>)
{
    return (digest<KINDS>(text) + ...);
}

int main(int argc, char **argv)
{
    std::mt19937 random(1);
    size_t total = 0;
    while (std::clock() < (argc > 1 ? std::stol(argv[1]) : 1) * CLOCKS_PER_SEC) {
        std::ostringstream text;
        for (int i = 0; i < 200; i++)
            text << char('a' + random() % 26) << char('a' + random() % 26) << '=' << random() % 999
                 << ' ';
        total += digest_all(text.str(), std::make_integer_sequence<int, 8>());
    }
    std::cout << total << '\n';
}
