export { type BalanceMethod, type BalanceOptions, balanceWeights } from "./balance.js";
export { createPicker, type PerProvider, type Picker, type PickerOptions, type PickOptions } from "./picker.js";
export { STRATEGIES, type Strategy } from "./selector.js";
export { parseWeights, type Weight } from "./weights.js";
