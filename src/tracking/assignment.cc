// The Hungarian method by shortest augmenting paths. Each row has a spare column of its own, worth nothing,
// which stands for leaving the row unassigned.
#include "tracking/assignment.h"

#include <cmath>
#include <functional>
#include <queue>
#include <utility>

namespace assay {
namespace {

class Assigner {
 public:
  Assigner(std::span<const std::vector<Pairing>> rows, int columns)
      : rows_(rows), first_spare_(columns), columns_(columns + rows.size()), held_(rows.size()) {}

  void Add(int row) {
    Offer(row, 0);
    const int end = NearestFreeColumn();
    const double length = columns_[end].distance;
    for (int column = end, mover = kUnassigned; mover != row;) {
      Column& taken = columns_[column];
      mover = taken.owner = taken.bidder;
      column = std::exchange(held_[mover], {column, taken.bid}).column;
    }
    // The new prices leave no row better off with another column, which keeps path lengths positive.
    for (const int index : reached_) {
      Column& column = columns_[index];
      if (column.is_settled) column.price += length - column.distance;
      column.distance = INFINITY;
      column.is_settled = false;
    }
    reached_.clear();
    queue_ = {};
  }

  int ColumnOf(int row) const { return held_[row].column < first_spare_ ? held_[row].column : kUnassigned; }

 private:
  struct Column {
    int owner = kUnassigned;
    double price = 0;
    // Of the current search: the row through which it is nearest, and that row's gain from it.
    double distance = INFINITY;
    int bidder = kUnassigned;
    double bid = 0;
    bool is_settled = false;
  };

  void Offer(int row, double distance) {
    const auto reach = [&](const Pairing& pairing) {
      Column& column = columns_[pairing.column];
      const double total = distance + column.price - pairing.gain;
      if (column.is_settled || total >= column.distance) return;
      if (std::isinf(column.distance)) reached_.push_back(pairing.column);
      column.distance = total;
      column.bidder = row;
      column.bid = pairing.gain;
      queue_.emplace(total, pairing.column);
    };
    for (const Pairing& pairing : rows_[row]) reach(pairing);
    reach({.column = first_spare_ + row});
  }

  // Dijkstra's search. The new row's spare column is free, so it always ends.
  int NearestFreeColumn() {
    while (true) {
      const int index = queue_.top().second;
      queue_.pop();
      Column& column = columns_[index];
      if (std::exchange(column.is_settled, true)) continue;
      if (column.owner == kUnassigned) return index;
      Offer(column.owner, column.distance + held_[column.owner].gain - column.price);
    }
  }

  using Entry = std::pair<double, int>;

  std::span<const std::vector<Pairing>> rows_;
  int first_spare_;
  std::vector<Column> columns_;
  std::vector<Pairing> held_;  // By row.
  std::vector<int> reached_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
};

}  // namespace

std::vector<int> AssignOptimally(std::span<const std::vector<Pairing>> rows, int columns) {
  Assigner assigner(rows, columns);
  std::vector<int> assigned(rows.size());
  for (int row = 0; row < std::ssize(rows); ++row) assigner.Add(row);
  for (int row = 0; row < std::ssize(rows); ++row) assigned[row] = assigner.ColumnOf(row);
  return assigned;
}

}  // namespace assay
