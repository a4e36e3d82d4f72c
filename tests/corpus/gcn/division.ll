; Wide divisions whose operands are known to be narrow.

define i64 @unsigned(i64 %x, i64 %y) {
  %a = zext i64 %x to i128
  %b = zext i64 %y to i128
  %c = lshr i128 %a, 1
  %q = udiv i128 %a, %b
  %r = urem i128 %c, %b
  %sum = xor i128 %q, %r
  %high = lshr i128 %sum, 7
  %low = trunc i128 %high to i64
  ret i64 %low
}

define i128 @signed(i48 %x, i48 %y, i48 %z) {
  %a = sext i48 %x to i128
  %b = sext i48 %y to i128
  %c = sext i48 %z to i128
  %q = sdiv i128 %a, %b
  %r = srem i128 %c, %b
  %sum = xor i128 %q, %r
  ret i128 %sum
}
