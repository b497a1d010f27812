/** Compiled code finds null references by faulting. With an argument, it loads that library. */
public class NullChecks {
    static int length(int[] values) {
        return values.length;
    }

    public static void main(String[] arguments) {
        if (arguments.length > 0) {
            System.load(arguments[0]);
        }

        int[] values = new int[1];
        int caught = 0;
        for (int i = 0; i < 200000; i++) {
            try {
                length(i % 1000 == 999 ? null : values);
            } catch (NullPointerException expected) {
                caught++;
            }
        }
        System.out.println("caught " + caught);
    }
}
